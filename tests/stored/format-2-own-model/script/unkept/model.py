from __main__ import Unkept
