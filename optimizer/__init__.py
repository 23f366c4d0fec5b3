"""Who gets what, given numbers. Knows no statistics and no user files."""
