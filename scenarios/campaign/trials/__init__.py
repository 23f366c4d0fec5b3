"""From the cells of past campaigns to one checked trial."""
