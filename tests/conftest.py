import os
import signal

# Tests run two at a time, and the same seed gives the same weights only on one thread.
os.environ["OMP_NUM_THREADS"] = "1"

# A shell starts background jobs deaf to Ctrl-C, and the commands under test would inherit that.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
