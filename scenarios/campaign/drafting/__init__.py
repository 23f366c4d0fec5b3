"""A first spec, guessed from the columns of a history."""
