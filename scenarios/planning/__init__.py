"""From a campaign to a plan, and the questions asked of a plan."""
