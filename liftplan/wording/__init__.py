"""Results as plain text, for the person who signs the budget."""
