"""Runs at the start of every Python process that a test starts, and halves its cost.

Importing Numba and torch makes a million objects that live to the end. By default, the garbage
collector searches them again and again while they are made, and several more times at exit.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)

del __file__  # or it would count among the user's files that a player depends on
