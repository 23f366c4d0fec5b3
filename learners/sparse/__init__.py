"""The regression behind the default learner: a sparse Bayesian sum of simple terms."""
