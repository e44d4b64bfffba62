import sys

from . import reporter

sys.modules[__name__] = reporter
