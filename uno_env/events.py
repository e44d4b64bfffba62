"""The kinds of event, and the columns that an event has in an array.

An event in an array is a row of `COLUMNS`, or one row for each of its cards that the viewer sees.
Its kind is an index into `KINDS`, where 0 is padding. Seats count clockwise from the viewer, which
is 0, and -1 means no seat, card or color. docs/history.md says what each kind means.

New kinds and columns are only ever appended, so existing ids stay valid.
"""

KINDS = (
    "padding",
    "round", "position", "deal", "turn-up", "put-back",
    "play", "jump", "stack", "draw", "keep", "wait", "color", "target",
    "uno", "silent", "catch", "spare", "accept", "challenge", "bluff", "honest",
    "penalty", "discard", "show", "swap", "rotate", "shuffle", "hand",
    "reshuffle", "skip", "reverse", "out", "score", "win", "cut-off", "forfeit",
    "run-out",
)  # fmt: skip
(
    PADDING,
    ROUND, POSITION, DEAL, TURN_UP, PUT_BACK,
    PLAY, JUMP, STACK, DRAW, KEEP, WAIT, COLOR, TARGET,
    UNO, SILENT, CATCH, SPARE, ACCEPT, CHALLENGE, BLUFF, HONEST,
    PENALTY, DISCARD, SHOW, SWAP, ROTATE, SHUFFLE, HAND,
    RESHUFFLE, SKIP, REVERSE, OUT, SCORE, WIN, CUT_OFF, FORFEIT,
    RUN_OUT,
) = range(len(KINDS))  # fmt: skip

COLUMNS = ("kind", "seat", "other", "card", "color", "number")
