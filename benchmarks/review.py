"""Whether the review ranks players rightly from few games."""

import itertools
from collections.abc import Iterator

import numpy as np

from uno_agents import load
from uno_agents.analysis.review import mean_losses, verdicts
from uno_agents.players.loader import load_player
from uno_agents.records.record import Record, Transcript, record_game
from uno_agents.tournament.statistics import share
from uno_env import Game, Rules

from .harness import Table
from .strength import SEED

PLAYERS = ("champion", "greedy", "casual")  # the strongest first
# In a tournament each pair plays twice, with the seats exchanged: four games for each player.
TOURNAMENTS = 30


def played(rules: Rules, labels: tuple[str, ...], seed: int) -> Record:
    game, rng, transcript = Game(rules, seed), np.random.default_rng(seed), Transcript()
    players = [load(label) for label in labels]
    while game.phase != "over":
        observation, mask = game.observe(game.to_move)
        transcript.add(players[game.to_move].act(observation[None], mask[None], rng)[0])
        game.step(transcript.actions[-1])
    return record_game(rules, seed, labels, transcript)


def of_all(hits: list[bool]) -> str:
    _, low, high = share(hits, 1)
    return f"{sum(hits):,} of {len(hits):,} ({low:.1%} to {high:.1%})"


def run(quick: bool) -> Iterator[Table]:
    rules, seeds = Rules(hand_size=2, max_turns=4) if quick else Rules(), itertools.count(SEED)
    tournaments = [
        [played(rules, pair, next(seeds)) for pair in itertools.permutations(PLAYERS, 2)]
        for _ in range(1 if quick else TOURNAMENTS)
    ]
    coach, deals = load_player("champion", rules), 2 if quick else None
    reviewed = [[(e, dict(verdicts(e, coach, deals))) for e in games] for games in tournaments]
    losses = []
    for e in mean_losses([*itertools.chain(*reviewed)]):
        counts = f"{e.games:,}", f"{e.decisions:,}", f"{e.mistakes / e.decisions:.1%}"
        losses.append([e.player, *counts, f"{100 * e.loss:.2f} ({e.interval()})"])
    columns = ["player", "games", "decisions", "clear mistakes", "mean loss, in points"]
    yield Table("Mean loss a decision, by champion", columns, losses)

    by_loss = [tuple(each.player for each in mean_losses(games)) == PLAYERS for games in reviewed]
    rows = [["mean loss", of_all(by_loss)], ["wins", of_all([*map(wins_rank_them, tournaments)])]]
    yield Table("Four games a player", ["ranked by", "tournaments in the right order"], rows)


def wins_rank_them(games: list[Record]) -> bool:
    ends = ((each.players, [*each.positions()][-1]) for each in games)
    winners = [labels[seat] for labels, end in ends for seat in end.winners]
    return all(a > b for a, b in itertools.pairwise(map(winners.count, PLAYERS)))
