import os

# Tests run two at a time, and the same seed gives the same weights only on one thread.
os.environ["OMP_NUM_THREADS"] = "1"
