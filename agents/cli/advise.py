"""`uno advise`."""

import contextlib
from typing import Annotated

import typer

from ..analysis.search import MAX_DEALS
from ..players.spec import CHAMPION_2
from .options import (
    MemoryOption,
    RulesOption,
    SecondsOption,
    SeedOption,
    SetOption,
    TrustOption,
    table_rules,
    whole,
)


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
        typer.Option(
            parser=whole(),
            metavar="N",
            help="The top card is aimed at you, for N cards: challenge, stack or draw?",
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
        typer.Option(
            parser=whole(),
            metavar="N",
            help="Opponent N has just played the top card: jump in, or catch?",
        ),
    ] = None,
    discards: Annotated[
        str, typer.Option(metavar="CARDS", help="Cards that you remember under the top card.")
    ] = "",
    scores: Annotated[
        str | None, typer.Option(metavar="N,N", help="In a match: your score, then the opponents'.")
    ] = None,
    rules: RulesOption = None,
    changes: SetOption = None,
    coach: Annotated[
        str, typer.Option(metavar="SPEC", help="The player that plays the moves out.")
    ] = CHAMPION_2,
    deals: Annotated[
        int,
        typer.Option(parser=whole(2, MAX_DEALS), metavar="N", help="Deals of the hidden cards."),
    ] = 2000,
    seed: SeedOption = 0,
    trust_code: TrustOption = False,
    decision_seconds: SecondsOption = None,
    player_memory: MemoryOption = None,
) -> None:
    """Rank the moves of a position by their chance of winning."""
    import numpy as np

    from ..analysis import advice, described
    from ..players.faults import FaultPolicy
    from ..players.loader import load_player
    from ..support.terminal import console, printable
    from ..ui.screen import advice_table

    fault_policy = FaultPolicy.of(decision_seconds=decision_seconds, player_memory=player_memory)
    sizes = described.read_numbers("--opponents", opponents)
    table = table_rules(rules, described.table_size(sizes), changes)
    card, named = described.read_top(table, top, color)
    told = described.Description(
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
    game, understood = described.described_position(table, told)
    names = [
        "you",
        *(
            f"{'opponent' if seat % table.teams else 'partner'} {seat}"
            for seat in range(1, table.players)
        ),
    ]
    with (
        contextlib.closing(load_player(coach, table, trust_code, fault_policy)) as player,
        console(stderr=True).status("Playing the moves out"),
    ):
        rng = np.random.default_rng(seed)
        advised = advice.consult(player, advice.advise, game, rng, deals)
    screen = console()
    screen.print(understood, end="\n\n")
    screen.print(advice_table(game, advised, names, coach))
    screen.print(printable(f"\nPlayed out by {coach}, over {deals:,} deals; 95% intervals."))
