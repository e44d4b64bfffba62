"""Enumerating every history of a small two-player game, for exact solvers."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .actions import ACTION_COUNT
from .cards import MAX_DECK, WILD, WILD_DRAW_FOUR
from .engine import tree as kernels
from .engine.chance_trace import TAKES_LOWEST, new_trace
from .engine.event_log import COLUMN_COUNT, MIN_FREE_WORDS
from .engine.options import blank_record
from .layout import OBSERVATION_SIZE
from .rules import Rules
from .support.arrays import Array
from .support.errors import UnoError

MAX_HISTORIES = 60_000_000
_MAX_DEPTH, _SAMPLES, _PART, _VIEWS = 256, 2000, 2**18, 2**13
_MAX_DRAWS = 8 * MAX_DECK  # in one action
_SMALLER = "Try --rules tiny or small, or a deck of about eight cards with reshuffle=false."


class Part(NamedTuple):
    """One chunk of the results of `walk`. `engine/tree.py` defines the records in its arrays."""

    decisions: Array  # a DECISION record for each decision with more than one legal action
    endings: Array  # an ENDING record for each terminal history
    histories: int  # the decisions, forced ones too, and the endings that were visited so far
    longest: int  # the most rows of events at any decision so far
    observations: Array  # compact; this and the arrays below have a row for each wanted decision
    masks: Array
    seats: Array
    events: Array


def estimated_histories(rules: Rules) -> float:
    """Estimate the number of histories of a table, by random play.

    Raises:
        UnoError: If `walk` cannot list them: there are more than `MAX_HISTORIES` or infinitely
            many, or the game is not a single round for two.
    """
    games, estimates = blank_record(rules)[None].copy(), np.empty(_SAMPLES)
    kernels.sample_tree_sizes(games, new_trace(_MAX_DRAWS), np.uint64(0), estimates)
    digits = (np.logaddexp.reduce(estimates) - math.log(_SAMPLES)) / math.log(10)
    if digits > math.log10(MAX_HISTORIES):
        size = f"10^{digits:.0f}" if digits > 12 else f"{float(f'{10**digits:.2g}'):,.0f}"
        raise _too_large(rules, f"about {size}")
    if rules.players != 2 or rules.target_score:
        raise UnoError(f"Only single rounds for two can be solved exactly, not {rules}. {_SMALLER}")
    goes_back = rules.deck[WILD_DRAW_FOUR] or (rules.deck[WILD] and rules.opening_wild != "choose")
    if rules.opening == "act" and goes_back:
        raise UnoError(
            "An opening wild card can be put back any number of times, so the histories never end. "
            'Set opening="number".'
        )
    return float(10**digits)


def walk(rules: Rules, wanted: Array | None = None, event_rows: int = 0) -> Iterator[Part]:
    """Visit every history depth first, and yield the decisions and endings in chunks.

    Call `estimated_histories` first, which refuses tables that cannot be walked.

    Args:
        rules: A table for a single round between two players.
        wanted: A flag for each decision of an earlier walk. The flagged ones come with their
            observations, masks, seats and events.
        event_rows: The room for each wanted decision's events: an earlier walk's `longest`, or 0
            to leave the events out.
    """
    games = np.tile(blank_record(rules), (_MAX_DEPTH, 1))
    traces = np.tile(new_trace(_MAX_DRAWS), (_MAX_DEPTH, 1))
    traces[:, TAKES_LOWEST] = 1
    frames = np.zeros(_MAX_DEPTH, kernels.FRAME)
    starters = [0, 1] if rules.first_player == "random" else [rules.first_player]
    frames["actions"][0, : len(starters)], frames["count"][0] = starters, len(starters)
    frames["log_probability"][0] = -math.log(len(starters))
    log = np.empty(4 * MIN_FREE_WORDS, np.int64)
    progress = np.zeros(kernels.PROGRESS_SIZE, np.int64)
    state = games, frames, traces, log, progress
    flags = np.zeros(0, np.bool_) if wanted is None else wanted
    while progress[kernels.DEPTH] != kernels.FINISHED:
        decisions, endings = np.empty(_PART, kernels.DECISION), np.empty(_PART, kernels.ENDING)
        views = (
            np.empty((_VIEWS, OBSERVATION_SIZE), np.int8),
            np.empty((_VIEWS, ACTION_COUNT), np.int8),
            np.empty(_VIEWS, np.int64),
            np.zeros((_VIEWS, event_rows, COLUMN_COUNT), np.int32),
        )
        decided, ended, viewed = kernels.walk(*state, decisions, endings, flags, views)
        histories, longest = int(progress[kernels.HISTORIES]), int(progress[kernels.LONGEST])
        if progress[kernels.DEPTH] == kernels.TOO_DEEP or histories > MAX_HISTORIES:
            raise _too_large(rules, "more than that many")
        seen = (each[:viewed] for each in views)
        yield Part(decisions[:decided], endings[:ended], histories, longest, *seen)


def _too_large(rules: Rules, size: str) -> UnoError:
    return UnoError(
        f"An exact solution takes up to {MAX_HISTORIES:,} histories, and {rules} has {size}. "
        f"{_SMALLER}"
    )
