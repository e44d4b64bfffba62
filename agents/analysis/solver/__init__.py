"""Exact best responses and equilibria of small tables."""
