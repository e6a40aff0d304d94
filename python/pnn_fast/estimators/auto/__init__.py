"""`AutoClassifier`, its kernel, and the solve for its pattern weights."""
