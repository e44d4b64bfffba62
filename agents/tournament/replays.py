"""Asking a player again for decisions that it made in stored games, to see if it has changed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from uno_env import GameBatch, Rules
from uno_env.runner import concede, private_first
from uno_env.support.arrays import Array

from ..players.endpoint import Endpoint
from ..players.player import Player
from ..players.runner import PlayerRunner
from ..players.text import TextPlayer
from ..support.user_code.state_hash import reachable
from .evidence import Sample
from .schedule import Chunk

_FORFEIT = _NOBODY = -1


def replay(player: Player, sample: Sample, rules: Rules, seed: int) -> tuple[Array, Array]:
    """Return the player's stored actions in the sample, and those that it now takes in their place.

    Both are `[decisions]`, with -1 for a forfeit. `seed` is the tournament's. The games follow
    the stored actions, so no other player is asked, and the player gets the same batches
    and random numbers as it did then.
    """
    chunk = Chunk(sample.lineup, seed, sample.deals)
    batch = GameBatch(
        rules, chunk.games, 0, auto_reset=False, skip_forced=True, events=sample.has_memory
    )
    batch.reset(chunk.game_seeds(), playing := np.arange(chunk.games))
    seating, moves = chunk.seating(), [iter(game.actions) for game in sample.games]
    sides = [side for side, label in enumerate(sample.lineup.sides) if label == player.label]
    runners = {side: (PlayerRunner(player, batch), chunk.generator(side)) for side in sides}
    then: list[int] = []
    now: list[int] = []

    def rivals(row: int) -> Array:
        return np.flatnonzero(seating[row] != seating[row, batch.to_move[row]])

    while len(playing):
        rows = private_first(batch, playing) if sample.has_memory else playing
        movers = seating[rows, batch.to_move[rows]]
        actions = np.array([next(moves[row], _FORFEIT) for row in rows])
        for side, (runner, rng) in runners.items():
            if len(own := rows[movers == side]):
                chosen = runner.choose(own, rng, rivals)
                then += actions[movers == side].tolist()
                now += np.where(np.isin(own, list(runner.conceded)), _FORFEIT, chosen).tolist()
                for row in runner.conceded:
                    concede(batch, row, _NOBODY)
        for place in np.flatnonzero(actions == _FORFEIT):
            concede(batch, rows[place], sample.games[rows[place]].forfeited_to)
            actions[place] = batch.observe(rows[[place]])[1].argmax()
        _, done = batch.step(actions, rows)
        playing = np.setdiff1d(playing, rows[done], True)
        for runner, _ in runners.values():
            runner.forget_finished()
    return np.array(then), np.array(now)


def repeats_replies(player: object, said: Sequence[tuple[str, str]]) -> bool:
    """Return whether the player's language model repeats each `(prompt, reply)` in `said`.

    This runs in the player's process. Calls cost money, so it stops at the first reply that
    differs. The result is False for a player that holds no `TextPlayer`.
    """
    text = next((each for each, _ in reachable(player) if issubclass(type(each), TextPlayer)), None)
    if text is None:
        return False
    endpoint, threads = Endpoint(text.ask, text.patience), ThreadPoolExecutor(text.concurrency)
    ask_all = threads.map if text.concurrency > 1 else map
    try:
        for start in range(0, len(said), text.concurrency):
            prompts, replies = zip(*said[start : start + text.concurrency], strict=True)
            if tuple(ask_all(endpoint.reply, prompts)) != replies:
                return False
        return True
    finally:
        endpoint.close()
        threads.shutdown(wait=False, cancel_futures=True)
