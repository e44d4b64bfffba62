"""Action ids and phases. Actions 0 to 59 play the card with that id; the rest are named here."""

from collections.abc import Sequence

from .cards import CARD_COUNT, COLOR_COUNT, MAX_PLAYERS, card_names

DRAW = CARD_COUNT
PASS = DRAW + 1
FIRST_COLOR = PASS + 1
FIRST_TARGET = FIRST_COLOR + COLOR_COUNT
UNO = FIRST_TARGET + MAX_PLAYERS - 1
CATCH = UNO + 1
ACCEPT = CATCH + 1
CHALLENGE = ACCEPT + 1
ACTION_COUNT = CHALLENGE + 1

PHASES = ("play", "drawn", "color", "target", "uno", "catch", "challenge", "jump", "over")
(
    PHASE_PLAY,
    PHASE_DRAWN,
    PHASE_COLOR,
    PHASE_TARGET,
    PHASE_UNO,
    PHASE_CATCH,
    PHASE_CHALLENGE,
    PHASE_JUMP,
    PHASE_OVER,
) = range(len(PHASES))
# These phases arise only because of a hidden card, so other seats must not learn of them.
PRIVATE_PHASES = (PHASE_DRAWN, PHASE_JUMP)


def action_names(colors: Sequence[str]) -> tuple[str, ...]:
    """Return every action's name in the order of the ids, given the names of the four colors."""
    return (
        *card_names(colors),
        "draw",
        "pass",
        *(f"color:{color}" for color in colors),
        *(f"target:{seats}" for seats in range(1, MAX_PLAYERS)),
        "uno",
        "catch",
        "accept",
        "challenge",
    )
