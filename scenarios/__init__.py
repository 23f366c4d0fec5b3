"""A campaign and the questions asked of it."""
