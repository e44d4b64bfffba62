"""The opponents of a run: the entries of `--opponent`, and the learner's own snapshots."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np

from uno_env import GameBatch, Policy, ScriptedPlayer, UnoError

from ..algorithms.games import Entry
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of
from ..players.faults import COUNTED
from ..players.loader import PlayerLike, known_spec, load, load_player
from ..players.neural import NetworkPlayer, Snapshot
from ..players.player import Player
from ..players.runner import PlayerRunner, PlayerStats
from ..players.spec import PAST, SELF, STYLES, Spec
from ..players.styles import Styles
from ..support.storage import hash_if_any
from ..support.terminal import notify
from ..tournament.entrants import object_hash
from .plan import RunPlan

# The default, which `--keep-every` overrides.
STEPS_BETWEEN_SNAPSHOTS = 500_000
# Our scripts and networks, whose moves need no checking.
_UNCHECKED = ScriptedPlayer, NetworkPlayer


class PastSelves:
    """The players of `past`: the latest snapshot, and a reservoir sample of all so far.

    Each player in a pool costs a call of its network, so only a few are met at a time.
    """

    def __init__(self, plan: RunPlan, new_snapshot: Callable[[], Snapshot], size: int):
        self._seed, self._gap = plan.seed, plan.keep_every or STEPS_BETWEEN_SNAPSHOTS
        count = size if PAST in plan.opponents else 0
        self.players = [new_snapshot() for _ in range(count)]

    def update(self, network: Model, before: int, steps: int) -> None:
        """Update the snapshots with `network`, after the rollout from step `before` to `steps`.

        Until the first snapshot is due, all of them follow the latest weights.
        """
        number = steps // self._gap
        if number == 0 or number > before // self._gap:
            draws = np.random.default_rng([self._seed, number]).random(len(self.players))
            taken = min(number, steps // (steps - before))  # a rollout takes at most one
            for place, player in enumerate(self.players):
                if place == 0 or draws[place] * taken < 1:
                    load_tensors(player.network, tensors_of(network))


class _CheckedOpponent:
    """An entry of an `OpponentPool` that is run by a `PlayerRunner`, which checks its moves."""

    def __init__(self, player: Player, stats: PlayerStats):
        self._player, self._stats, self.wants_context = player, stats, player.wants_context

    def make_runner(self, games: GameBatch) -> PlayerRunner:
        return PlayerRunner(self._player, games, stats=self._stats, is_endless=True)


class Opponents:
    """A plan's opponents, loaded. `own` gives the players that `self` and `past` stand for.

    Attributes:
        entries: The players of each opponent. A repeated opponent is loaded once.
        hashes: For each opponent, a hash of its file, or of an object's code and state, or None.
        checked: The players whose moves are checked, since they may fail, as users' players do.
        stats: The totals of those players.
    """

    def __init__(self, plan: RunPlan, own: dict[str, Entry]):
        # First, since loading or playing may change an object's state.
        of_objects = [None if known_spec(each) else object_hash(each) for each in plan.opponents]
        self.stats, self.checked = PlayerStats(), list[Player]()
        loaded: dict[object, tuple[Entry, Path | None]] = {key: (own[key], None) for key in own}
        if STYLES in plan.opponents:
            loaded[STYLES] = [cast(Policy, Styles())], None
        keys = [each if isinstance(each, str) else id(each) for each in plan.opponents]
        for key, each in zip(keys, plan.opponents, strict=True):
            if key not in loaded:
                player = load_player(each, plan.tables[0], plan.trust_code, plan.fault_policy)
                if player.info.reads_text:
                    _announce_calls(player.label, plan.budget.steps)
                loaded[key] = [self._member(player)], player.source
        self.entries = [loaded[key][0] for key in keys]
        of_files = [hash_if_any(loaded[key][1]) for key in keys]
        self.hashes = [one or other for one, other in zip(of_objects, of_files, strict=True)]

    def take_counts(self) -> dict[str, int]:
        """Return and reset the checked players' counts of decisions and fallbacks, if any."""
        return {name: self.stats.counts.pop(name, 0) for name in COUNTED} if self.checked else {}

    def _member(self, player: Player) -> Policy:
        """Return the player as a pool's member."""
        if type(player.policy) in _UNCHECKED:
            return cast(Policy, player.policy)
        self.checked.append(player)
        return cast(Policy, _CheckedOpponent(player, self.stats))


def _announce_calls(label: str, steps: int | None) -> None:
    """Say what a language model will be asked, since the calls may cost money."""
    of_steps = "steps" if steps is None else f"{steps:,} steps"
    notify(
        f"Expect about one call for each seat of {label} at each of this run's {of_steps}. By "
        "default a run takes over 30,000 steps at a time, and it stores no replies."
    )


def stand_ins(plan: RunPlan) -> tuple[tuple[str, ...], bool]:
    """Return opponents for a trial of the plan, and whether none of its own would be `checked`.

    Our scripts and networks are loaded anew from their specs. `greedy` plays for any other player,
    which may be slow, cost money or have a state.
    """
    specs = [_spec_if_unchecked(each, plan) for each in plan.opponents]
    pairs = zip(specs, plan.opponents, strict=True)
    are_unchecked = all(spec or type(each) in _UNCHECKED for spec, each in pairs)
    return tuple(spec or "greedy" for spec in specs), are_unchecked


def _spec_if_unchecked(opponent: PlayerLike, plan: RunPlan) -> str | None:
    """Return the opponent's spec if that names a script or a network of ours. No code is run."""
    spec = known_spec(opponent)
    if spec is None or spec in (SELF, PAST, STYLES):
        return spec
    try:
        is_ours = Spec.parse(spec).name is None and type(load(spec, plan.tables[0])) in _UNCHECKED
    except UnoError:  # it holds a user's code, or the run itself will say what is wrong
        return None
    return spec if is_ours else None
