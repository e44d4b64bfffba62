"""What the game's modules share, and that knows nothing of UNO."""
