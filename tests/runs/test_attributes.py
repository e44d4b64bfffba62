import copy
import dataclasses
import enum
import random
import sys
from collections import Counter, defaultdict, deque, namedtuple

import numpy as np
import pytest
import torch

from tests.algorithms.helpers import Lookup, algorithm_for, transitions_of
from uno_agents import Algorithm, load
from uno_agents.algorithms import ReplayBuffer
from uno_agents.algorithms.trainer import AlgorithmError
from uno_agents.models.checkpoint import read_tensors, write_tensors
from uno_agents.runs.attributes import Attributes

Pair = namedtuple("Pair", "left right")
Phase = enum.Enum("Phase", ["EARLY", "LATE"])


@dataclasses.dataclass
class Tally:
    count: int = 0


class Shelf:
    def __init__(self):
        self.items = Ring()

    def state_dict(self):
        return {"items": self.items}

    def load_state_dict(self, state):
        self.items.clear()
        self.items.extend(state["items"])


class Ring(list):
    cursor = 0


class Collector(Algorithm):
    transient = ("out",)
    rounds = 0

    def setup(self):
        self.value = torch.nn.Linear(2, 1)
        self.log_alpha = torch.zeros((), requires_grad=True)
        groups = [{"params": self.value.parameters()}, {"params": [self.log_alpha], "lr": 0.5}]
        groups.append({"params": self.model.parameters()})
        self.optimizers = {"all": torch.optim.Adam(groups)}
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimizers["all"], lambda n: 0.9**n)
        self.same_value, self.teacher, self.out = self.value, load("greedy"), sys.stdout
        self.generators = np.random.default_rng(1), torch.Generator().manual_seed(1)
        self.pairs, self.seen, self.lists = deque(maxlen=2), Counter(), defaultdict(Counter)
        self.shelf, self.ring, self.scaffold = Shelf(), Ring(), 1
        self.phase, self.champion, self.rivals = Phase.EARLY, self.model, []
        self.same_rivals, self.spare = self.rivals, torch.nn.Linear(2, 1)
        self.replay, self.league, self.tally, self.best = ReplayBuffer(3), [], Tally(), -np.inf

    def change(self):
        numpy, tensor = self.generators[0].random(2), torch.rand(2, generator=self.generators[1])
        self.minimize(self.optimizers["all"], {"x": self.value(tensor)[0] + self.log_alpha**3 - 1})
        self.schedule.step()
        self.rounds += 1
        self.pairs.append(Pair(numpy, Tally(self.rounds)))
        self.seen[self.rounds % 2, "parity"] += 1
        self.lists[Phase.LATE][self.rounds] += np.float32(numpy[0])
        self.phase, self.champion = Phase.LATE, self.copy_model()
        self.champion.table.data += 1
        self.shelf.items.append(self.rounds)
        self.ring.cursor += 1
        self.spare.bias.requires_grad_(False)
        vars(self).pop("scaffold", None)
        self.rivals.append(self.teacher)
        self.value, self.spare = self.spare, self.value
        self.replay.add(transitions_of((self.rounds % 4, 0, float(numpy[1]), 0, True)))
        self.league.append(copy.deepcopy(self.model))
        self.league[-1].table.data += self.rounds
        self.tally.count += 2**70


def everything(each):
    held = each.replay.sample(9, np.random.default_rng(0))
    numbers = each.value.weight.tolist(), each.log_alpha.item(), each.schedule.get_last_lr()
    containers = each.pairs, each.seen, dict(each.lists), each.tally, each.best, each.phase
    numbers += each.shelf.items, each.ring.cursor, each.spare.bias.requires_grad, sorted(vars(each))
    league = [member.table.sum().item() for member in (*each.league, each.champion, each.model)]
    return repr((numbers, containers, league, held.rewards, held.decisions.observations[:, 0]))


@pytest.mark.slow
def test_a_restored_algorithm_goes_on_as_the_saved_one(tmp_path):
    first, second = (algorithm_for(Collector, Lookup) for _ in range(2))
    saving, loading = Attributes(first), Attributes(second)
    for _ in range(3):
        first.change()
    write_tensors(tmp_path / "state", saving.save(), {})
    loading.restore(read_tensors(tmp_path / "state").tensors)
    assert everything(second) == everything(first)
    for each in (first, second):
        each.change()
    assert everything(second) == everything(first)
    assert second.same_value is second.value
    assert second.same_rivals == [second.teacher] * 4
    assert second.out is sys.stdout
    assert saving.optimizers == [first.optimizers["all"]]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (sys.__stdout__, r"TextIOWrapper in self.kept\[0\].*transient"),
        (random.Random(0), "Random in self.kept"),
        (np.array([{}]), "ndarray in self.kept"),
    ],
)
def test_what_cannot_be_saved_is_refused(value, message):
    algorithm = algorithm_for(Algorithm, Lookup)
    algorithm.kept = [value]
    with pytest.raises(AlgorithmError, match=message):
        Attributes(algorithm)


def test_a_network_that_setup_did_not_make_is_refused():
    attributes = Attributes(algorithm := algorithm_for(Algorithm, Lookup))
    algorithm.late = torch.nn.Linear(1, 1)
    with pytest.raises(AlgorithmError, match=r"self.late, a Linear, after setup"):
        attributes.save()
