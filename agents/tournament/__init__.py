"""Measuring players: schedule -> play -> counts -> statistics -> report."""

from .duel import WinRate, win_rate

__all__ = ["WinRate", "win_rate"]
