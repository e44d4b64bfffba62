"""A player's decisions as files to learn from, and a reward for language models."""
