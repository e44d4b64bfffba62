"""A person at the table: playing, asking for advice, and watching replays."""
