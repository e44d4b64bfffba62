"""Search, inference of hidden hands, move values, reviews of games, and the exact solver."""
