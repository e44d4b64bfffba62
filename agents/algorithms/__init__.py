"""Learning algorithms, with the self-play rollouts and the optimizer that they share."""
