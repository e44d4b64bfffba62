"""Playing a dataset's games, and replaying them as arrays or as positions."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uno_env import Game, GameBatch, Rules
from uno_env.runner import seats_to_move
from uno_env.support.arrays import Array

from ..players.player import Player
from ..records.arrays import Moves, Transitions, replay_arrays
from ..tournament.play import ChunkGames, new_batch
from ..tournament.schedule import MAX_GAMES, Chunk, Lineup, lineups_for

# No tournament gets this far, so a player is not measured on the deals that it learned from.
_FIRST_DEAL = MAX_GAMES


class _EachDealOnce(Chunk):
    """A chunk that plays each deal from one rotation of the seats. The others would repeat it."""

    @property
    def games(self) -> int:
        return len(self.deals)

    def game_seeds(self) -> Array:
        return super().game_seeds()[:: self.lineup.seats]

    def seating(self) -> Array:
        rotations = super().seating().reshape(self.games, self.lineup.seats, -1)
        seating: Array = rotations[np.arange(self.games), np.array(self.deals) % self.lineup.seats]
        return seating


class Played(NamedTuple):
    """Some finished games. The moves that are kept are the player's own choices."""

    rules: Rules
    numbers: range  # of the games in their dataset
    seeds: Array
    moves: Moves  # without the forced moves that followed them
    random_moves: int  # how many were made for a text player that named no legal one

    def transitions(self, reward: str) -> Transitions:
        """Return the kept moves as arrays, with compact observations."""
        batch = GameBatch(
            self.rules,
            len(self.seeds),
            self.seeds,
            reward=reward,
            auto_reset=False,
            skip_forced=True,
        )
        arrays = replay_arrays(batch, self.moves, forfeits={}, compact=True)
        return arrays._replace(games=arrays.games + self.numbers.start)

    def positions(self) -> Iterator[tuple[int, Game, str]]:
        """Yield each kept move as its game's number, the game before the move, and its name."""
        for row, number in enumerate(self.numbers):
            game = Game(self.rules, int(self.seeds[row]))
            for place in np.flatnonzero(self.moves.games == row):
                action = self.rules.actions[self.moves.actions[place]]
                if self.moves.is_kept[place]:
                    yield number, game.copy(), action
                game.step(action)
                while len(legal := game.legal_actions()) == 1:
                    game.step(legal[0])


def play(
    players: Sequence[Player],
    journals: Sequence[Path],
    rules: Rules,
    seed: int,
    numbers: range,
    code_players: Collection[Player] = (),
) -> Played:
    """Play the games with these numbers, among copies of one player or against a second.

    `journals` has the file in which each of `players` keeps any replies. The files and variables
    that the `code_players` read are recorded.
    """
    lineup = Lineup(("player",), (rules.players,))
    if len(players) > 1:
        lineup = lineups_for(["player", "opponent"], rules)[0]
    deals = range(_FIRST_DEAL + numbers.start, _FIRST_DEAL + numbers.stop)
    chunk = _EachDealOnce(lineup, seed, deals, journals=dict(enumerate(journals)))
    has_memory = any(player.wants_context for player in players)
    batch = new_batch(rules, chunk, has_memory)
    games, steps = ChunkGames(chunk, batch, dict(enumerate(players))), list[tuple[Array, ...]]()
    # The batch skips every forced move but a game's first.
    is_forced = batch.observe(compact=True)[1].sum(axis=1) == 1

    def choose(side: int, rows: Array) -> Array:
        player = players[side]
        with player.recording_inputs() if player in code_players else contextlib.nullcontext():
            actions = games.ask(side, rows)
        notes = games.runners[side].notes
        is_random = np.isin(rows, [row for row in notes if notes[row].is_random])
        is_own = ~is_forced[rows] & (side == 0)
        steps.append((rows, seats_to_move(batch, rows), actions, is_own, is_random))
        is_forced[rows] = False
        return actions

    games.play(choose, has_memory)
    columns = [np.concatenate(each) for each in zip(*steps, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    rows, seats, actions, is_own, is_random = (each[order] for each in columns)
    labels = np.broadcast_to(players[0].label, len(rows))
    moves = Moves(rows, seats, actions, labels, is_kept=is_own & ~is_random)
    return Played(rules, numbers, chunk.game_seeds(), moves, int((is_own & is_random).sum()))
