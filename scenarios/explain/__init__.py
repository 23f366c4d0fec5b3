"""A plan in terms that fit a meeting."""
