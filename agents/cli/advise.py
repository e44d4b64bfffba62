"""`uno advise`: rank the moves of a position that the flags describe."""

import contextlib
import json
from typing import Annotated

import numpy as np
import typer

from ..analysis import described
from ..analysis.advice import advise
from ..analysis.documents import advice_document
from ..analysis.search import MAX_DEALS
from ..analysis.wording import legend
from ..players.faults import FaultPolicy
from ..players.loader import load_player
from ..players.spec import CHAMPION_2
from ..support.terminal import console, printable
from ..ui.terminal_view import advice_view
from . import options


def command(
    hand: Annotated[
        str, typer.Option(metavar="CARDS", help='Your cards, as in "red 5, blue skip, wild".')
    ],
    top: Annotated[str, typer.Option(metavar="CARD", help="The card on the discard pile.")],
    opponents: Annotated[
        str,
        typer.Option(metavar="N,N", help="Each opponent's number of cards, the next one first."),
    ],
    color: Annotated[
        str | None, typer.Option(metavar="NAME", help="The color named for a wild top card.")
    ] = None,
    facing: Annotated[
        int | None,
        options.whole_option(
            "The top card is aimed at you, for N cards: challenge, stack or draw?"
        ),
    ] = None,
    previous_color: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The color on which the wild top card was played."),
    ] = None,
    played: Annotated[
        bool,
        typer.Option("--played", help="You have just played the top card: which color, or whom?"),
    ] = False,
    drawn: Annotated[
        str | None,
        typer.Option(metavar="CARD", help="You have just drawn it, besides --hand: play or keep?"),
    ] = None,
    after: Annotated[
        int | None,
        options.whole_option("Opponent N has just played the top card: jump in, or catch?"),
    ] = None,
    discards: Annotated[
        str, typer.Option(metavar="CARDS", help="Cards that you remember under the top card.")
    ] = "",
    scores: Annotated[
        str | None, typer.Option(metavar="N,N", help="In a match: your score, then the opponents'.")
    ] = None,
    rules: options.RulesOption = None,
    changes: options.SetOption = None,
    coach: Annotated[
        str, typer.Option(metavar="SPEC", help="The player that plays the moves out.")
    ] = CHAMPION_2,
    deals: Annotated[int, options.whole_option("Deals of the hidden cards.", 2, MAX_DEALS)] = 2000,
    seed: options.SeedOption = 0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the advice as JSON, for a program.")
    ] = False,
    trust_code: options.TrustOption = False,
    decision_seconds: options.SecondsOption = None,
    player_memory: options.MemoryOption = None,
) -> None:
    """Rank the moves of a position by their chance of winning, and say which to take and why."""
    fault_policy = FaultPolicy.of(decision_seconds=decision_seconds, player_memory=player_memory)
    sizes = described.read_numbers("--opponents", opponents)
    table = options.table_rules(rules, described.table_size(sizes), changes)
    card, named = described.read_top(table, top, color)
    description = described.Description(
        hand=described.read_cards(table, hand),
        top=card,
        opponents=sizes,
        color=named,
        discards=described.read_cards(table, discards),
        scores=None if scores is None else described.read_numbers("--scores", scores),
        facing=facing,
        previous_color=previous_color and described.read_color(table, previous_color),
        drawn=None if drawn is None else described.card_name(table, drawn),
        played=played,
        after=after,
    )
    game, understood = described.described_position(table, description)
    names = ["you"]
    for seat in range(1, table.players):
        names.append(f"opponent {seat}" if seat % table.teams else f"partner {seat}")
    with (
        contextlib.closing(load_player(coach, table, trust_code, fault_policy)) as player,
        console(stderr=True).status("Playing the moves out"),
    ):
        advice = advise(player, game, np.random.default_rng(seed), deals, names)
    if as_json:
        settings = {"coach": coach, "deals": deals, "seed": seed, "position": understood}
        print(json.dumps(advice_document(game, advice, settings), indent=2))
        return
    screen = console()
    screen.print(understood, end="\n\n")
    screen.print(advice_view(advice, names, coach))
    method = f"Played out by {coach}, over {deals:,} deals; 95% intervals."
    screen.print(printable(f"\n{method} {legend(coach)['plain_note']}"))
