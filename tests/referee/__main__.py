"""The long check: `python -m tests.referee --decisions 10000000`."""

import argparse
import sys
import time
from collections import Counter

from tests.referee.follow import follow

parser = argparse.ArgumentParser(description="Check the engine against the referee.")
parser.add_argument("--decisions", type=int, default=10_000_000, help="check at least this many")
parser.add_argument("--first-game", type=int, default=0, help="games are numbered from this on")
arguments = parser.parse_args()
if not __debug__:
    parser.error("the checks are assert statements, so run this without -O")

seen, games = Counter(), 0
try:
    while seen["decisions"] < arguments.decisions:
        seen += follow(arguments.first_game + games, witness_every=5)
        games += 1
        if games % 1000 == 0:
            print(f"{games:,} games, {seen['decisions']:,} decisions", file=sys.stderr)
except KeyboardInterrupt:
    print(f"Stopped. Go on with --first-game {arguments.first_game + games}.", file=sys.stderr)
print(f"The engine and the referee agree on {games:,} games ({time.process_time():.0f} CPU s):")
for name, count in seen.most_common():
    print(f"{count:>12,} {name}")
