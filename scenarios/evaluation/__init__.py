"""What plans and scores are worth, judged on outcomes that they never saw."""
