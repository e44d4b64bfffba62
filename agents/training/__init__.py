"""Self-play PPO, the Stable-Baselines3 route, and the run folder that they share."""
