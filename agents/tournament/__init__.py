"""Measuring players: schedule -> play -> counts -> statistics -> report."""
