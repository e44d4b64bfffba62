"""`uno_agents.dataset`: a player's decisions in one file, as arrays or as prompts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.batch import REWARDS
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import choose, whole_number
from uno_env.support.files import user_path

from ..analysis.appraisal import check_coach
from ..analysis.move_values import DEALS
from ..analysis.search import MAX_DEALS
from ..models.views import INPUTS
from ..players.loader import PlayerLike, known_spec, load_player
from ..players.player import Player, closing
from ..players.spec import split_label
from ..support.cores import torch_threads
from ..support.rule_flags import rules_from_flags
from ..tournament.entrants import as_list, entrant_of, unwrapped
from ..tournament.resuming import ResumeFlags
from .npz import npz_file
from .participant import Participant, write_replies
from .rows import row_bytes
from .source import Source
from .writer import JSON_LINES, check_free, earlier_work, work_folder, working_on, write_in_parts

MAX_DECISIONS = 10**12
_DEFAULT_DECISIONS = {".npz": 1_000_000, ".jsonl": 10_000}
_ONLY_FOR = {"view": ".npz", "reward": ".npz", "coach": ".jsonl"}


def dataset(
    player: PlayerLike,
    out: str | os.PathLike[str],
    decisions: int | None = None,
    *,
    rules: RulesLike = "classic",
    players: int | None = None,
    set: Mapping[str, Any] | None = None,
    opponent: PlayerLike | None = None,
    view: str | None = None,
    reward: str | None = None,
    coach: PlayerLike | None = None,
    deals: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    reuse: str | Sequence[str] | None = None,
    trust_code: bool = False,
) -> Path:
    """Write a player's decisions to a file, as `uno dataset` does. The labels are model-labelled.

    Only the player's own choices have rows: no forced move does, nor a random one that replaced an
    unreadable reply. The same call goes on with a file that was interrupted. A language model's
    replies are kept beside the file, in `FILE.replies`.

    Args:
        player: A spec, `LABEL=SPEC`, a path, a policy or a `Run`.
        out: The file to write. A `.npz` has the arrays of `record_arrays`. A `.jsonl` has a prompt
            and its answer on each line, in the columns that TRL takes.
        decisions: The number of rows. The default is 1,000,000 in `.npz` and 10,000 in `.jsonl`,
            but there is none with a language model, whose calls may cost money.
        rules: A preset's name, a rule file, a mapping of options, or a `Rules`.
        players: The number of seats.
        set: Rule options to change, such as `{"stacking": "same"}`.
        opponent: Who plays the other seats, or the other team. Its decisions are not written. By
            default the player has every seat.
        view: For `.npz`: "raw" (the default), "canonical", or "compact", which is the raw view as
            int8 before its scaling. Masks and actions are in the same view.
        reward: For `.npz`: "win" (the default), "points" or "shaped", as in the environments.
        coach: For `.jsonl`: a player that puts a value on each legal move, as `move_values` does.
        deals: The deals of the hidden cards on which the coach plays out each move; by default 200.
        seed: Fixes the deals and all other randomness. No tournament or benchmark has these deals.
        overwrite: Whether to replace `out` if it exists.
        reuse: The label or labels of players whose rows and replies in an interrupted file are kept
            without checking that the player is the same.
        trust_code: Whether to run the code that a stored run of a user's model holds.

    Returns:
        The path of the file.

    Raises:
        UnoError: If an argument is invalid, `out` exists, the disk is too small, or a player fails.
    """
    file, table = user_path(out), rules_from_flags(rules, players, set)
    suffix = _checked_suffix(file, {"view": view, "reward": reward, "coach": coach})
    if deals is not None and coach is None:
        raise UnoError("--deals is for a coach. Add --coach champion-2, or leave it out.")
    wanted = _DEFAULT_DECISIONS[suffix] if decisions is None else decisions
    rows = whole_number("decisions", wanted, 1, MAX_DECISIONS)
    view, reward = choose("view", view or "raw", INPUTS), choose("reward", reward or "win", REWARDS)
    deals = whole_number("deals", DEALS if deals is None else deals, 2, MAX_DEALS)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    others = {"opponent": opponent, "coach": coach}
    given = {"player": player} | {role: each for role, each in others.items() if each is not None}

    loaded, cast, reused = dict[str, Player](), dict[str, Participant](), as_list(reuse)
    with closing(loaded.values()):
        for role, each in given.items():
            label, spec = _labelled(unwrapped(each))
            loaded[role] = seated = load_player(spec, table, trust_code, label=label)
            entrant = entrant_of(spec, seated)
            cast[role] = Participant(role, seated, entrant, work_folder(file), label in reused)
        ResumeFlags(file, reuse=reused).check([each.label for each in loaded.values()])
        if "coach" in loaded:
            check_coach(loaded["coach"])
        if decisions is None and any(each.info.reads_text for each in loaded.values()):
            raise UnoError("A language model is called for each decision. Give --decisions.")
        source = Source(cast, table, seed, rows, reward, deals)
        about = {
            "origin": source.origin,
            "opponent": loaded.get("opponent", loaded["player"]).label,
            "rules": table.to_dict(),
            "seed": seed,
            "view": view,
            "reward": reward,
        }
        if suffix == ".npz":
            kind, next_part = npz_file(rows, view, about), source.next_arrays
        else:
            kind, next_part = JSON_LINES._replace(bytes_a_row=row_bytes(table)), source.next_lines
        # A network's rounding, and so its moves, depend on the threads.
        with working_on(file, kind, rows, overwrite), torch_threads(1):
            replies = file.with_name(f"{file.name}.replies")
            if any(each.entrant.runs_user_code for each in cast.values()):
                check_free(replies, overwrite)
            earlier, done = earlier_work(file)
            for role, member in cast.items():
                member.take_over(earlier.get(role), has_rows=done.parts > 0)
            settings = about | {role: each.key for role, each in cast.items()} | {"deals": deals}
            write_in_parts(file, kind, rows, next_part, settings)
            if any(each.journals() for each in cast.values()):
                write_replies(cast.values(), unfinished := work_folder(file) / "replies")
                unfinished.replace(replies)
    return file


def _checked_suffix(file: Path, options: Mapping[str, object]) -> str:
    """Return the file's suffix, or raise unless it is of a kind that has the options given."""
    suffix = file.suffix.lower()
    if suffix not in _DEFAULT_DECISIONS:
        raise UnoError(f"End {file} in .npz for arrays, or in .jsonl for prompts.")
    for name, value in options.items():
        if value is not None and _ONLY_FOR[name] != suffix:
            raise UnoError(f"--{name} is for a {_ONLY_FOR[name]} file. Name one, or leave it out.")
    return suffix


def _labelled(given: PlayerLike) -> tuple[str, PlayerLike]:
    if isinstance(given, str):
        return split_label(given)
    return known_spec(given) or type(given).__name__, given
