"""`uno advise`."""

import contextlib
from typing import Annotated

import typer

from ..players.search import MAX_DEALS
from .options import (
    MemoryOption,
    RulesOption,
    SecondsOption,
    SeedOption,
    SetOption,
    TrustOption,
    table_rules,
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
    ] = "champion",
    deals: Annotated[
        int, typer.Option(min=2, max=MAX_DEALS, metavar="N", help="Deals of the hidden cards.")
    ] = 2000,
    seed: SeedOption = 0,
    trust_code: TrustOption = False,
    decision_seconds: SecondsOption = None,
    player_memory: MemoryOption = None,
) -> None:
    """Rank the moves of a position by their chance of winning."""
    import numpy as np

    from ..interactive import advice
    from ..players.faults import Handling
    from ..players.guest import invite
    from ..terminal import console, printable

    handling = Handling().changed(locals())
    sizes = advice.read_numbers("--opponents", opponents)
    table = table_rules(rules, advice.table_size(sizes), changes)
    held, discarded = advice.read_cards(table, hand), advice.read_cards(table, discards)
    points = None if scores is None else advice.read_numbers("--scores", scores)
    game = advice.described_game(table, held, top, color, sizes, discarded, points)
    names = [
        "you",
        *(
            f"{'opponent' if seat % table.teams else 'partner'} {seat}"
            for seat in range(1, table.players)
        ),
    ]
    with (
        contextlib.closing(invite(coach, coach, table, trust_code, handling)) as guest,
        console(stderr=True).status("Playing the moves out"),
    ):
        ranking = advice.rank_moves(game, guest, names, np.random.default_rng(seed), deals)
    screen = console()
    screen.print(advice.position_words(game), end="\n\n")
    screen.print(advice.advice_table(ranking))
    screen.print(printable(f"\nWith {coach} in every seat, over {deals:,} deals; 95% intervals."))
