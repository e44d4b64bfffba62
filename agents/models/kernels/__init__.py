"""Compiled loops around a network.

Few of the actions are legal and few of the seats are taken. As tensor operations, each of these
loops would be dozens of small passes over mostly padding.
"""
