"""`move_reward`, which scores a language model's completions for TRL's `GRPOTrainer`."""

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from uno_env import Rules, UnoError, parse_action

Completion: TypeAlias = str | Sequence[Mapping[str, Any]]
NO_LEGAL_MOVE = -1.0


def move_reward(
    completions: Sequence[Completion],
    *,
    legal_actions: Sequence[Sequence[str]] | None = None,
    values: Sequence[Sequence[float]] | None = None,
    rules: Sequence[str] | None = None,
    **others: Any,
) -> list[float]:
    """Score each completion by the coach's value of the move that it chooses.

    Pass this to TRL's `GRPOTrainer` as `reward_funcs`, with a dataset from `uno dataset --coach` or
    `uno positions`. The trainer supplies the arguments. `uno_env.parse_action` reads the move, as
    it does in a tournament.

    Args:
        completions: `n` replies. Each is a string, or a list of messages of which the assistant's
            last one counts.
        legal_actions: The dataset's column of that name, for each completion.
        values: The dataset's column of that name, for each completion.
        rules: The dataset's column of that name, for each completion.
        **others: The prompts and the other columns, which are ignored.

    Returns:
        `n` rewards: the chance of winning after the move, from 0 to 1, or -1 for a completion that
        does not choose one legal move.

    Raises:
        UnoError: If one of the three columns is missing, or does not fit the completions.
    """
    if legal_actions is None or values is None or rules is None or not all(values):
        raise UnoError(
            "move_reward needs the columns legal_actions, values and rules in every row. Write the "
            "dataset with --coach champion-2, and keep its columns."
        )
    sizes = [len(each) for each in values]
    if not len(completions) == len(rules) == len(sizes) or sizes != [*map(len, legal_actions)]:
        raise UnoError("Give move_reward a list for each column, with an entry per completion.")
    rows = zip(completions, legal_actions, values, rules, strict=True)
    return [
        _reward(_text(completion), dict(zip(legal, worth, strict=True)), _rules(table))
        for completion, legal, worth, table in rows
    ]


def _reward(reply: str, values: Mapping[str, float], rules: Rules) -> float:
    try:
        return float(values[parse_action(reply, values, rules)])
    except UnoError:
        return NO_LEGAL_MOVE


def _text(completion: Completion) -> str:
    """Return a plain completion, or the text of the assistant's last message in a conversation."""
    if isinstance(completion, str):
        return completion
    said = [each.get("content") for each in completion if each.get("role") == "assistant"]
    content = said[-1] if said and said[-1] else ""
    return content if isinstance(content, str) else "".join(e.get("text", "") for e in content)


@functools.lru_cache(maxsize=64)
def _rules(text: str) -> Rules:
    return Rules.resolve(json.loads(text))
