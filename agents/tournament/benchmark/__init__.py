"""The benchmark: a fixed protocol of three tracks, and the card that holds a result."""
