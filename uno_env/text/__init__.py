"""A game in plain words: events told, a seat's prompt, and replies read back into actions."""
