"""The features that look one move ahead. Weights depend on these values, so they never change."""
