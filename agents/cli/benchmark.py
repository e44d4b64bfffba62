"""`uno benchmark`, which hands its flags to `uno_agents.benchmark`."""

from typing import Annotated, Any

import typer

from ..support.terminal import console, say
from . import PLAYER_FAILED, options
from .evaluate import FLAGS as TOURNAMENT_FLAGS

_PLAYERS = typer.Argument(
    metavar="PLAYER...", help="Any player that uno evaluate takes. LABEL=PLAYER renames one."
)
_TRACK = typer.Option(
    metavar="NAME",
    help="games: win rates in ten tasks. exact: exploitability at two small tables. positions: "
    "the mean loss on fixed positions, for slow players.  [default: games]",
)
_SHARE = options.number_option(
    "SHARE", "For a slow player, play only the first deals or positions: 0.1 or 10%."
)
_AS_IN_TOURNAMENTS = (
    *("group", "latex", "out", "threads", "ray_address", "trust_code", "on_fault"),
    *("decision_seconds", "player_memory", "drop", "replace", "reuse"),
)
# How each parameter of `benchmark` is typed and explained. Its default and its checks are there.
FLAGS = {
    "player": Annotated[list[str] | None, _PLAYERS],
    "track": Annotated[str | None, _TRACK],
    "share": Annotated[float | None, _SHARE],
    **{name: TOURNAMENT_FLAGS[name] for name in _AS_IN_TOURNAMENTS},
}


def command(**flags: Any) -> None:
    """Score a player by a fixed protocol, so that results can be compared and cited.

    On the track games, casual scores 0 and champion-2 scores 100. Run it again to resume.
    """
    from ..reports.card_text import print_card
    from ..tournament.benchmark.card_folder import LATEX_FOLDER, PAGE_FILE
    from ..tournament.benchmark.run import benchmark

    card = benchmark(**{name: value for name, value in flags.items() if value is not None})
    print_card(vars(card), console())
    say(f"Card: {card.folder / PAGE_FILE}")
    if flags["latex"]:
        say(f"For a paper: {card.folder / LATEX_FOLDER}")
    if any(each["faults"] for each in card.players):
        raise typer.Exit(PLAYER_FAILED)


command.__signature__ = options.signature_of(FLAGS)  # type: ignore[attr-defined]
