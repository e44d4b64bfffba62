"""A player that checks its context, and whose moves hang on all that it has seen."""

import numpy as np

from uno_env.history import named_events


class Remembers:
    wants_context = True

    def __init__(self, rules=None):
        self.seen, self.forgotten = {}, set()

    def act(self, observations, masks, rng, context):
        assert len(set(context.keys)) == len(masks)
        actions = []
        for row, key in enumerate(context.keys.tolist()):
            assert key not in self.forgotten
            seen = self.seen.setdefault(key, [])
            seen += named_events(context.new_events[row], context.seats[row], context.tables[row])
            if row == 0:
                assert seen == context.history(row)
            legal = np.flatnonzero(masks[row])
            actions.append(legal[len(seen) % max(1, len(legal) - 1)])
        return np.array(actions)

    def forget(self, keys):
        for key in keys.tolist():
            del self.seen[key]
            self.forgotten.add(key)
