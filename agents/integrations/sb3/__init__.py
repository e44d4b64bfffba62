"""Stable-Baselines3: our policy for it, its archives, its vector environment and trainer."""
