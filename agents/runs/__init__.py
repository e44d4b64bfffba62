"""What every algorithm gets: a config, a budget, checkpoints, metrics and processes."""
