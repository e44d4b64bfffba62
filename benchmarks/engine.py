"""The speed of `GameBatch` and the AEC environment, beside the peers and the limit."""

import tracemalloc
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import uno_env
from uno_agents.support.cores import usable_cores
from uno_env import GameBatch, ScriptedPlayer

from . import peers
from .harness import (
    Rate,
    Table,
    Target,
    Timed,
    Work,
    clock,
    figure,
    interleaved,
    pinned,
    target_table,
    uses_cpu_time,
)

GAMES = 1024
BATCH_SIZES = (1, 16, 256, 1024, 4096, 16384, 65536)
THREADED_GAMES = (4096, 8192, 16384)
# Two rounds' worth, so that the games are no longer all in their opening turns.
_SETTLING_STEPS = 120
_CALLS_PER_BURST = 32
# Random players mostly draw, and would hardly ever make the engine score or deal.
_PLAYER = ScriptedPlayer("casual")


def _settled(games: int, rng: np.random.Generator, **settings: Any) -> GameBatch:
    batch = GameBatch(games=games, seed=0, **settings)
    for _ in range(_SETTLING_STEPS):
        batch.step(_PLAYER.act(*batch.observe(compact=True), rng))
    return batch


def batch_steps(
    games: int = GAMES,
    own_buffers: bool = False,
    compact: bool = False,
    time_choice: bool = False,
    reads_events: bool = False,
    choices_only: bool = False,
    **settings: Any,
) -> Work:
    """`observe`, then `step`. With `choices_only`, a forced decision is not counted as a step."""
    rng = np.random.default_rng(0)
    batch = _settled(games, rng, **settings)
    out = batch.observe(compact=compact) if own_buffers else None
    calls = max(1, min(_CALLS_PER_BURST, _CALLS_PER_BURST * GAMES // games))
    observations, masks = batch.observe(compact=compact)

    def work() -> Timed:
        # Kept as in one long loop: freed after each burst, their pages would go back to the system.
        nonlocal observations, masks
        steps, seconds = 0, 0.0
        for _ in range(calls):
            start = clock()
            observations, masks = batch.observe(compact=compact, out=out)
            if reads_events:
                batch.new_events()
            observed = clock()
            actions = _PLAYER.act(observations, masks, rng)
            chosen = clock()
            batch.step(actions)
            seconds += clock() - start - (0 if time_choice else chosen - observed)
            steps += int((masks.sum(axis=1) > 1).sum()) if choices_only else games
        return Timed(steps, seconds)

    return work


def bare_steps() -> Work:
    """`step` alone. A twin batch runs ahead to find the actions, so nothing evicts the games."""
    rng = np.random.default_rng(0)
    batch, scout = _settled(GAMES, np.random.default_rng(0)), _settled(GAMES, rng)

    def work() -> Timed:
        script = []
        for _ in range(_CALLS_PER_BURST):
            script.append(_PLAYER.act(*scout.observe(compact=True), rng))
            scout.step(script[-1])
        start = clock()
        for actions in script:
            batch.step(actions)
        return Timed(GAMES * len(script), clock() - start)

    return work


def zeroing() -> Work:
    # As bytes, so that NumPy uses memset.
    arrays = [array.view(np.uint8) for array in GameBatch(games=GAMES, seed=0).observe()]

    def work() -> int:
        for _ in range(_CALLS_PER_BURST):
            for array in arrays:
                array.fill(0)
        return GAMES * _CALLS_PER_BURST

    return work


def uno_aec_steps() -> Work:
    rng = np.random.default_rng(0)

    def choose(observed: Any) -> int:
        return int(
            _PLAYER.act(observed["observation"][None], observed["action_mask"][None], rng)[0]
        )

    return peers.aec_steps(uno_env.env(), choose)


def kilobytes_a_game(games: int = GAMES, **settings: Any) -> float:
    """All that a batch has allocated and still holds, once its games are under way."""
    rng = np.random.default_rng(0)
    _settled(1, rng, **settings)  # loading the kernels is no game's cost
    tracemalloc.start()
    try:
        batch = _settled(games, rng, **settings)
        batch.observe()
        return tracemalloc.get_traced_memory()[0] / games / 1000
    finally:
        tracemalloc.stop()


def _relative(title: str, unit: str, rates: Mapping[str, Rate], base: str) -> Table:
    rows = [[name, str(rate), f"{(rate / rates[base]).median:.2f}"] for name, rate in rates.items()]
    return Table(title, ["", unit, "relative"], rows)


def _beside_peers(quick: bool) -> tuple[Table, list[Target]]:
    contenders = {
        "batch": ("`GameBatch`", batch_steps()),
        "buffers": ("`GameBatch`, `out=` buffers", batch_steps(own_buffers=True)),
        "choosing": ("`GameBatch`, choosing the actions included", batch_steps(time_choice=True)),
        "four": ("`GameBatch`, 4 players", batch_steps(players=4)),
        "ten": ("`GameBatch`, 10 players", batch_steps(players=10)),
        "barbie": ("`GameBatch`, `barbie`", batch_steps(rules="barbie")),
        "aec": ("AEC loop", uno_aec_steps()),
        "rlcard": ("RLCard UNO", peers.rlcard_steps()),
        "spiel": ("OpenSpiel `crazy_eights`", peers.open_spiel_steps()),
        "in place": ("the same, observing in place", peers.open_spiel_steps(in_place=True)),
        "tictactoe": ("PettingZoo `tictactoe_v3`", peers.tictactoe_steps()),
        "unwrapped": ("the same, without its wrappers", peers.tictactoe_steps(wrapped=False)),
        "bare": ("a bare `step`", bare_steps()),
        "zeroing": ("zeroing the observations and masks", zeroing()),
    }
    rates = interleaved({key: work for key, (_, work) in contenders.items()}, quick)
    pairs = zip(rates["bare"].samples, rates["zeroing"].samples, strict=True)
    limit = Rate(tuple(1 / (1 / stepping + 1 / writing) for stepping, writing in pairs))
    rows = [[label, str(rates[key])] for key, (label, _) in contenders.items()]
    table = Table(
        f"One core; classic, 2 players and batches of {GAMES:,} unless said",
        ["", "steps a second"],
        [*rows, ["the limit: a bare `step`, then zeroing", str(limit)]],
    )
    batch, buffers, aec = rates["batch"], rates["buffers"], rates["aec"]
    return table, [
        Target("`GameBatch` / RLCard", batch / rates["rlcard"], 200),
        Target("the same with `out=` buffers", buffers / rates["rlcard"], 200),
        Target("`GameBatch` / OpenSpiel", batch / rates["spiel"], 30),
        Target("the same with `out=` buffers", buffers / rates["spiel"], 30),
        Target("the same, OpenSpiel also observing in place", buffers / rates["in place"], 30),
        Target("`GameBatch` / the limit", batch / limit, 1 / 3),
        Target("10 players / 2 players", rates["ten"] / batch, 0.5),
        Target("AEC loop / RLCard", aec / rates["rlcard"], 3),
        Target("AEC loop / `tictactoe_v3`", aec / rates["tictactoe"], 6),
    ]


def _batch_sizes(quick: bool) -> tuple[Table, list[Target]]:
    sizes = [games for games in BATCH_SIZES if games <= GAMES or not quick]
    rates = interleaved({f"{games:,}": batch_steps(games) for games in sizes}, quick)
    best, largest = max(rates, key=lambda name: rates[name].median), f"{sizes[-1]:,}"
    target = Target(f"{largest} games / the best batch size", rates[largest] / rates[best], 0.6)
    return _relative("Games in the batch", "steps a second", rates, best), [target]


def _memory(quick: bool) -> tuple[Table, list[Target]]:
    sizes = {
        players: kilobytes_a_game(players=players) for players in (2, 4, 10)[: 1 if quick else 3]
    }
    rows = [[str(players), figure(size)] for players, size in sizes.items()]
    target = Target("KB a game, 2 players", sizes[2], 2.5, at_most=True)
    return Table("Memory", ["players", "KB a game"], rows), [target]


def _options(quick: bool) -> tuple[Table, list[Target]]:
    choices: dict[str, dict[str, Any]] = {
        "defaults": {},
        "`out=` buffers": {"own_buffers": True},
        "`compact=True`": {"compact": True},
        "`skip_forced=True`": {"skip_forced": True},
        "all three": {"own_buffers": True, "compact": True, "skip_forced": True},
    }
    contenders = {name: batch_steps(choices_only=True, **each) for name, each in choices.items()}
    rates = interleaved(contenders, quick)
    return _relative("What each option is worth", "real choices a second", rates, "defaults"), []


def _events(quick: bool) -> tuple[Table, list[Target]]:
    contenders = {
        "without events": batch_steps(),
        "`events=True`": batch_steps(events=True),
        "and `new_events()` at each step": batch_steps(events=True, reads_events=True),
    }
    rates = interleaved(contenders, quick)
    without, *others = rates
    targets = [Target(f"{name} / {without}", rates[name] / rates[without], 0.6) for name in others]
    return _relative("Events", "steps a second", rates, without), targets


def _two_threads(quick: bool) -> list[Target]:
    targets = []
    for games in THREADED_GAMES[: 1 if quick else None]:
        contenders = {"one": batch_steps(games), "two": batch_steps(games, threads=2)}
        rates = interleaved(contenders, quick, seconds=0.3)
        targets.append(
            Target(f"two threads / one, {games:,} games", rates["two"] / rates["one"], 1.7)
        )
    return targets


def run(quick: bool) -> Iterator[Table]:
    targets: list[Target] = []
    with pinned(1):
        for measure in (_beside_peers, _batch_sizes, _memory, _options, _events):
            table, more = measure(quick)
            yield table
            targets += more
    if usable_cores() < 2 or uses_cpu_time():
        yield target_table("Targets", targets, "Two threads need two cores and wall time.")
    else:
        yield target_table("Targets", targets + _two_threads(quick))
