"""`uno positions`: make positions like the benchmark's on other deals, for training."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from uno_env import UnoError
from uno_env.support.files import user_path

from ..support.terminal import say
from . import options

MAX_COUNT = 10**7


def command(
    count: Annotated[int, options.whole_option("How many positions.", 1, MAX_COUNT)] = 1000,
    seed: options.SeedOption = 0,
    out: Annotated[
        Path, typer.Option(metavar="FILE.jsonl", help="The file to write, in TRL's columns.")
    ] = Path("positions.jsonl"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Make positions for training, with a model-labelled value for each move.

    They are chosen as those of `uno benchmark --track positions` are, but never share their deals.
    Run it again to resume.
    """
    path = user_path(out)
    if path.suffix.lower() != ".jsonl":
        raise UnoError(f"Positions are written as JSON Lines. Name a .jsonl file, not {path}.")

    from ..datasets.rows import text_row
    from ..datasets.writer import JSON_LINES, Part, Progress, lines_part, working_on, write_in_parts
    from ..tournament.benchmark.position_search import BLOCK, COACH, find_positions

    origin = f"model-labelled: values by {COACH}, and the move with the highest"

    def next_part(done: Progress) -> Part:
        block, start = divmod(done.rows, BLOCK)
        found = itertools.islice(find_positions(seed, block), start, start + count - done.rows)
        rows = [
            text_row(each.game(), each.best, each.values, number, origin)
            for number, each in enumerate(found, done.rows)
        ]
        return lines_part(rows, games=len(rows))

    settings = {"command": "positions", "seed": seed}
    with working_on(path, JSON_LINES, count, overwrite):
        write_in_parts(path, JSON_LINES, count, next_part, settings)
    say(f"Wrote {count:,} positions to {path}. Their values are model-labelled, by {COACH}.")
