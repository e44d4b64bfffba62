"""Finding the move in a language model's reply. What is not clear is refused, never guessed."""

import enum
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..rules import Rules, RulesLike
from ..support.errors import UnoError, quoted
from .markup import plain_sentences
from .phrases import CONDITION, LONGEST_SENTENCE, MoveReader
from .words import card_words

MAX_REPLY = 1_000_000
# Moves are read from at most so many labels, and so many sentences after the answer.
MOST_READ = 50
_READ_BEFORE_LABEL = 120  # characters

_LABEL = re.compile(
    r"\b(?P<final>final )?(?P<noun>answer|move|action|choice|decision|boxed)"
    r"(?: ?[:=]|(?P<verb> is\b)(?: ?:)?)",
    re.IGNORECASE,
)
# The words of its clause that may stand before a label, unlike `previous` or `their`.
_OWN = re.compile(
    r"(?:^|[^\w\s'])(?: ?\b(?:so|thus|therefore|hence|and|here is|here's|my|our|the|chosen"
    r"|selected|best|correct|corrected|revised|updated|new|actual)\b){0,4} ?$",
    re.IGNORECASE,
)
_TITLE = re.compile(r"(?:^|[^\w ] ?)[A-Z][a-z']{1,20} $")
_RUNNER_UP = re.compile(
    r"\b(?:alternat\w{1,4}|backup|fallback|second(?:[ -]best)?|other|wrong|bad|example) $",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|instead|sorry|oops|hmm|no,|second thought|reconsider)", re.IGNORECASE
)
_RETRACTION = re.compile(
    r"(?:^|[,:(] ?)(?:(?:scratch|ignore|make|disregard) that|correction:|i meant\b|just kidding"
    r"|i take that back|i(?:'ve)? changed? my (?:mind|answer))",
    re.IGNORECASE,
)


class _Force(enum.Enum):
    DECIDES = enum.auto()  # `Answer:` and `Final move:`, which replace all that came before
    PROPOSES = enum.auto()  # `Move:` and the like, which decide if they all agree
    OBJECTS = enum.auto()  # an answer that is quoted or has a condition: it can only disagree


class _Answer(NamedTuple):
    force: _Force
    place: int  # of its sentence
    text: str
    actions: frozenset[str]


def parse_action(reply: str, legal_actions: Iterable[str], rules: RulesLike = "classic") -> str:
    """Return the one of `legal_actions` that the reply chooses, under these `rules`.

    An explicit answer, such as `Answer: red 5`, decides. Without one, the last sentence must be a
    move, or `I play` and a move. Otherwise `UnoError` says what is wrong.
    """
    table = Rules.resolve(rules)
    if isinstance(legal_actions, str) or not isinstance(legal_actions, Iterable):
        raise UnoError(f"Give game.legal_actions(), not {quoted(legal_actions)}.")
    legal = tuple(table.actions[table.action_id(str(name))] for name in legal_actions)
    if not isinstance(reply, str):
        raise UnoError(f"A reply is text, not {quoted(reply)}.")
    if len(reply) > MAX_REPLY:
        raise UnoError(f"The reply is over the limit of {MAX_REPLY:,} characters.")
    return _Reply(plain_sentences(reply), _move_reader(table, legal), legal).choice()


_move_reader = functools.lru_cache(maxsize=4096)(MoveReader)


class _Reply:
    def __init__(self, sentences: Sequence[str], reader: MoveReader, legal: Sequence[str]):
        self._sentences, self._reader, self._legal = sentences, reader, legal

    def choice(self) -> str:
        answers = list(self._answers())
        firm = [each for each in answers if each.force is not _Force.OBJECTS]
        if not firm:
            return self._last_sentence()
        answer = firm[-1]
        moves = {self._one_move(answer.actions, answer.text)}
        for other in answers:
            if other.force is _Force.OBJECTS or answer.force is _Force.DECIDES:
                moves |= other.actions.intersection(self._legal)
            else:
                moves.add(self._one_move(other.actions, other.text))
        return self._one_move(moves | self._corrections(answer), "")

    def _answers(self) -> Iterator[_Answer]:
        """Yield the explicit answers from the last one backwards, up to one that decides."""
        count = 0
        for count, (force, place, text, is_prose) in enumerate(self._labels(), start=1):
            if count > MOST_READ and (is_prose or force is not _Force.DECIDES):
                continue
            actions = self._reader.chosen(text, is_explicit=True)
            if is_prose and not actions and not self._reader.mentioned(text):
                continue  # as in `The answer is not obvious`
            yield _Answer(force, place, text, actions)
            if force is _Force.DECIDES:
                return
        if count > MOST_READ:
            raise UnoError("The reply has too many answers. Name one move.")

    def _labels(self) -> Iterator[tuple[_Force, int, str, bool]]:
        for place, sentence in reversed(list(enumerate(self._sentences))):
            for label in reversed(list(_LABEL.finditer(sentence))):
                before = sentence[max(0, label.start() - _READ_BEFORE_LABEL) : label.start()]
                if force := _force(label, before):
                    text = sentence[label.end() : label.end() + LONGEST_SENTENCE]
                    yield force, place, text, bool(label["verb"])

    def _corrections(self, answer: _Answer) -> set[str]:
        """Return the moves that are chosen after the answer, where they may be meant instead."""
        later = self._sentences[answer.place + 1 :][-MOST_READ:]
        if any(_RETRACTION.search(each) for each in later):
            raise UnoError("The reply takes its answer back. Name one move.")
        # An answer that does not open the reply may be a draft, in thoughts that have no marks.
        is_draft = answer.place > 0 or not _LABEL.match(self._sentences[0])
        if not any(_SECOND_THOUGHT.search(each) for each in later):
            later = later[-1:] if is_draft else []
        chosen = (self._reader.chosen(each) for each in later if not each.startswith("- "))
        others = (each for each in chosen if not each & answer.actions)
        return {move for each in others for move in each if move in self._legal}

    def _last_sentence(self) -> str:
        *earlier, last = self._sentences[-2:] or [""]
        actions = self._reader.chosen(last)
        for previous in earlier:
            others = self._reader.chosen(previous) & {*self._legal, *self._reader.cards}
            is_listed = last.startswith("- ") or (others and not others & actions)
            is_musing = re.fullmatch(r"Wait\W+", last)
            if is_musing or (is_listed and not _SECOND_THOUGHT.search(last)):
                actions = frozenset()
        return self._one_move(actions, " ".join([*earlier, last]))

    def _one_move(self, actions: Iterable[str], text: str) -> str:
        """Return the one legal move among the actions that `text` was read as, or refuse."""
        meant = set(actions)
        moves = [each for each in self._legal if each in (meant or self._reader.mentioned(text))]
        if len(moves) > 1:
            raise UnoError(f"The reply could mean {' or '.join(moves)}. Name one move.")
        if meant and moves:
            return moves[0]
        if len(meant) == 1 and meant <= self._reader.cards:
            raise UnoError(f"{card_words(meant.pop())} is not a legal move.")
        raise UnoError("The reply names no legal move as its answer.")


def _force(label: re.Match[str], before: str) -> _Force | None:
    """Return how much a label counts, given the words before it in its sentence."""
    noun, near = label["noun"].lower(), before[-60:]
    is_answer = noun == "answer" or bool(label["final"])
    if _RUNNER_UP.search(near):
        return None
    if label["verb"] and not is_answer and not near.lower().endswith("my "):
        return None
    # A capital starts a new sentence where a full stop is missing, but not in `Possible Answer:`.
    starts_anew = label[0].startswith(("Answer:", "Final")) and not _TITLE.search(near)
    is_own = noun == "boxed" or starts_anew or _OWN.search(near)
    if is_own and not CONDITION.search(before):
        return _Force.DECIDES if is_answer else _Force.PROPOSES
    return _Force.OBJECTS if is_answer or noun == "boxed" else None
