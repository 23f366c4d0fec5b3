"""What the user tells us: the spec, the tables, the money and the limits."""
