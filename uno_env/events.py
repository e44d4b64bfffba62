"""The kinds of event, and the columns that an event has in an array. Both only ever grow."""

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
