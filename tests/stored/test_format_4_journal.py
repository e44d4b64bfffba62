"""A `chat:` player's journal in its second format, which has each reply's tokens."""

from pathlib import Path

from uno_agents.players import journal

SAMPLE = Path(__file__).parent / "format-4-journal/llm.replies"


def test_its_replies_are_read_with_their_tokens():
    kept = journal.Journal(SAMPLE)
    replies = [reply for _ in range(2) for reply in kept.next_step().earlier.values()]
    assert replies == [(None, 394, 24), ("Answer: Yellow 2", 413, 6)]
    assert (journal.count(SAMPLE), len(journal.read(SAMPLE))) == (2, 1)
