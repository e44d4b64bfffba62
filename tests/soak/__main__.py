"""Hit `train`, `exploit` and `evaluate` at random moments, and check what they end with."""

import argparse
import tempfile
from pathlib import Path

from tests.soak.soak import JOBS, soak

parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__)
parser.add_argument("--hits", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
given = parser.parse_args()
for place, name in enumerate(JOBS):
    with tempfile.TemporaryDirectory() as folder:
        landed = soak(name, len(range(place, given.hits, len(JOBS))), given.seed, Path(folder))
    print(f"{name}: {', '.join(f'{count} {hit}' for hit, count in landed.items())}", flush=True)
print("Every result equalled the undisturbed one, and no process was left.")
