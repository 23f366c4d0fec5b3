"""Who gets which offer, within a budget, and what that will bring."""
