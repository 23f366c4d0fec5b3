"""What each offer does to each customer. Knows no money and no user files."""
