"""Finished games as data: records, their files, and arrays for offline RL."""
