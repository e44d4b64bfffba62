import json

import numpy as np

from uno_agents.records.arrays import Transitions


def arrays_in(path):
    with np.load(path) as arrays:
        return Transitions(**arrays)


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
