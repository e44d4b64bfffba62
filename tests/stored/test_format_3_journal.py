"""A text player's journal of an unfinished chunk, in its first format."""

import shutil
from pathlib import Path

from uno_agents.players import journal

SAMPLE = Path(__file__).parent / "format-3-journal/llm.replies"


def test_its_replies_are_used_again_and_new_ones_follow_a_line_that_was_cut_off(tmp_path):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    with path.open("a") as file:
        file.write('\n{"format": 1, "environment_v')
    (prompt, first), (_, second) = journal.read(path)
    assert (first, second) == ("Answer: draw", "Je pioche\u2026\nAnswer: draw")

    kept = journal.Journal(path)
    steps = kept.next_step(), kept.next_step()
    new = journal.Reply("new")
    replies = [step.reply(row, prompt, lambda _: new) for step in steps for row in (0, 1)]
    assert replies == [None, first, second, "new"]
    assert journal.read(path)[2:] == [(prompt, "new")]
