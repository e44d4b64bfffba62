"""Finding the move in a language model's reply. What is not clear is refused, never guessed.

A label is the words that introduce an answer, such as `Answer:`, `Move:` or `my choice is`. A
reply with a label is read from what follows the label, and any other from its last sentence.
"""

import enum
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..rules import Rules, RulesLike
from ..support.errors import UnoError, quoted
from .markup import plain_sentences
from .phrases import CONDITION, LONGEST_SENTENCE, MoveReader
from .words import card_words

MAX_REPLY = 1_000_000
# Looking for moves is slow, so it is limited to this many labels on either side of the answer,
# and this many sentences after it.
MAX_READ = 50
_READ_BEFORE_LABEL = 120  # characters

_LABEL = re.compile(
    r"\b(?P<final>final )?(?P<noun>answer|move|action|choice|decision|recommendation|boxed)"
    r"(?: ?[:=]|(?P<verb> is\b)(?: ?:)?)",
    re.IGNORECASE,
)
# The next three patterns are matched against the text just before a label.
# The label is the model's own move: `So my answer:`, but not `Their move:` or `Previous move:`.
_OWN_MOVE = re.compile(
    r"(?:^|[^\w\s'])(?: ?\b(?:so|thus|therefore|hence|and|here is|here's|my|our|the|chosen"
    r"|selected|best|correct|corrected|revised|updated|new|actual)\b){0,4} ?$",
    re.IGNORECASE,
)
# The label is the second word of a heading, as in `Possible Answer:`.
_HEADING_WORD = re.compile(r"(?:^|[^\w ] ?)[A-Z][a-z']{1,20} $")
# The label names a move that was not chosen, as in `Alternative answer:`.
_RUNNER_UP = re.compile(
    r"\b(?:alternat\w{1,4}|backup|fallback|second(?:[ -]best)?|other|wrong|bad|example) $",
    re.IGNORECASE,
)

# A retraction withdraws the answer by itself: `Scratch that.`
_RETRACTION = re.compile(
    r"(?:^|[,:(] ?)(?:(?:scratch|ignore|make|disregard) that|correction:|i meant\b|just kidding"
    r"|i take that back|i(?:'ve)? changed? my (?:mind|answer))"
    r"|\b(?:(?:actually|wait),? no(?! \w)|no,? wait|that(?:'s| is| was) (?:wrong|a mistake))\b",
    re.IGNORECASE | re.MULTILINE,
)
# A second thought may only be a check, so it counts if another move is mentioned too:
# `Wait, green 6 is safer` withdraws the answer, and `Wait, is that legal? Yes.` does not.
_SECOND_THOUGHT = re.compile(
    r"\b(?:(?<!can )(?<!will )(?<!to )wait\b|actually|instead(?! of)|sorry|oops|hmm"
    r"|no(?= ?[^\w\s]\s)|nope"
    r"|hold on(?! ?to)|second thought|on reflection|reconsider|i mean\b|my (?:mistake|bad)"
    r"|(?:edit|update):|revis|correct(?:ed|ion)|(?:updated|new|actual) answer|rather play"
    r"|(?:is|be) better(?! than| to| for| off| kept| held| \w{1,12}ed\b))",
    re.IGNORECASE,
)
# The model has run on, and made up the next turn or prompt.
_NEXT_TURN = re.compile(r"legal moves:|\b(?:user|human):|\d's turn", re.IGNORECASE)
# A heading over moves that are only being weighed: `Possible lines:` or `Option 1`.
_OPTIONS = re.compile(r"\b(?:possible \w{1,20}|(?:option|candidate)s?(?: \w)?)(?::|$)", re.I)


class _Strength(enum.Enum):
    """How much a label counts."""

    FINAL = enum.auto()  # `Answer:` or `Final move:`, which overrides weaker labels before it
    TENTATIVE = enum.auto()  # `Move:` and the like, which decide if they all agree
    VETO_ONLY = enum.auto()  # quoted, or under an `if`: never played, but it may cause a refusal


class _Label(NamedTuple):
    strength: _Strength
    sentence: int  # the index of the sentence that holds the label
    text: str  # the rest of that sentence
    has_verb: bool  # as in `the answer is`, which need not lead to a move


class _Answer(NamedTuple):
    label: _Label
    actions: frozenset[str]  # what the label's text may choose, legal or not


def parse_action(reply: str, legal_actions: Iterable[str], rules: RulesLike = "classic") -> str:
    """Find the action that a language model's reply chooses.

    An explicit answer, such as `Answer: red 5`, decides unless the reply contradicts it. Without
    one, the last sentence must be a move, or `I play` and a move.

    Args:
        reply: The model's text. It may have reasoning, tags, JSON or Markdown.
        legal_actions: The names of the legal actions, as from `Game.legal_actions`.
        rules: The game's rules, which supply the names of the colors.

    Returns:
        The name of one of `legal_actions`, which `Game.step` takes.

    Raises:
        UnoError: If the reply does not clearly choose one legal action. The message can be shown to
            the model, to ask again.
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
    """One reply, split into sentences, in which `choice` finds the chosen move."""

    def __init__(self, sentences: Sequence[str], reader: MoveReader, legal: Sequence[str]):
        self._sentences, self._reader, self._legal = sentences, reader, legal

    def choice(self) -> str:
        """Return the move of the reply's answer, or refuse if another part of it disagrees."""
        labels = self._labels()
        answers = list(self._answers(labels))
        playable = [each for each in answers if each.label.strength is not _Strength.VETO_ONLY]
        if not playable:
            return self._last_sentence()
        label, actions = playable[-1]
        move = self._one_move(actions, label.text)
        rivals = self._rivals_before(label, labels) | self._rivals_after(label, move)
        for other in answers:
            if other.label.strength is _Strength.VETO_ONLY or label.strength is _Strength.FINAL:
                rivals |= other.actions
            else:
                rivals.add(self._one_move(other.actions, other.label.text))
        if label.strength is _Strength.TENTATIVE and self._is_only_an_option(label):
            raise UnoError("The reply weighs a move, but gives no answer. Name one move.")
        return self._one_move({move, *rivals}, "")

    def _labels(self) -> Iterator[_Label]:
        """Yield the reply's labels from the last to the first, leaving out repetitions."""
        seen = set()
        for index, sentence in reversed(list(enumerate(self._sentences))):
            for match in reversed(list(_LABEL.finditer(sentence))):
                before = sentence[max(0, match.start() - _READ_BEFORE_LABEL) : match.start()]
                text = sentence[match.end() : match.end() + LONGEST_SENTENCE]
                if (strength := _strength(match, before)) and (strength, text) not in seen:
                    seen.add((strength, text))
                    yield _Label(strength, index, text, bool(match["verb"]))

    def _answers(self, labels: Iterator[_Label]) -> Iterator[_Answer]:
        """Yield each label with its actions, and stop after the first that is `FINAL`."""
        count = 0
        for count, label in enumerate(labels, start=1):
            if count > MAX_READ and (label.has_verb or label.strength is not _Strength.FINAL):
                continue
            actions = self._reader.chosen(label.text, is_explicit=True)
            if label.has_verb and not actions and not self._reader.mentioned(label.text):
                continue  # as in `The answer is not obvious`
            yield _Answer(label, actions)
            if label.strength is _Strength.FINAL:
                return
        if count > MAX_READ:
            raise UnoError("The reply has too many answers. Name one move.")

    def _rivals_before(self, answer: _Label, earlier: Iterator[_Label]) -> set[str]:
        """Return the moves of earlier `Answer:`s, if `answer` belongs to a made-up next turn."""
        turns = (i for i in range(answer.sentence, -1, -1) if _NEXT_TURN.search(self._sentences[i]))
        turn = next(turns, -1)
        finals = (e for e in earlier if e.strength is _Strength.FINAL and e.sentence < turn)
        return {
            move
            for label in itertools.islice(finals, MAX_READ)
            for move in self._reader.chosen(label.text, is_explicit=True)
        }

    def _rivals_after(self, answer: _Label, move: str) -> set[str]:
        """Return the moves that the text after `answer` chooses, or names with a second thought."""
        later = [*self._sentences[answer.sentence + 1 :]]
        after = "\n".join([answer.text, *later])
        del later[MAX_READ // 2 : -MAX_READ // 2]
        rivals, has_second_thought = set[str](), _SECOND_THOUGHT.search(after)
        for index, sentence in enumerate(later):
            # A bare name in a list, or straight after the answer, is taken for a remark.
            if len(sentence) <= LONGEST_SENTENCE and not sentence.startswith("- "):
                is_remark = index == 0 and not has_second_thought
                chosen = self._reader.chosen(sentence, must_be_announced=is_remark)
                if move not in chosen:
                    rivals |= chosen
        if _RETRACTION.search(after) or (has_second_thought and rivals & self._reader.cards):
            raise UnoError("The reply takes its answer back. Name one move.")
        if has_second_thought:
            rivals.update(*map(self._reader.mentioned, [answer.text, *later]))
        return rivals

    def _is_only_an_option(self, label: _Label) -> bool:
        """Whether a label stands under a heading such as `Option 1`, and the reply goes on."""
        nearby = self._sentences[max(0, label.sentence - 1) : label.sentence + 1]
        return label.sentence + 1 < len(self._sentences) and any(map(_OPTIONS.search, nearby))

    def _last_sentence(self) -> str:
        """Return the move of the last sentence, unless the one before puts that in doubt."""
        *_, previous, last = ["", "", *self._sentences[-2:]]
        if actions := self._reader.chosen(last, must_be_announced=True):
            others = self._reader.chosen(previous).intersection(self._legal)
            is_reply = False
        else:
            # A bare name may be an item of an unfinished list, or answer `What should I avoid?`.
            actions, others = self._reader.chosen(last), self._reader.opening(previous)
            is_reply = previous.endswith("?")
        is_listed = previous and (last.startswith("- ") or (others and not others & actions))
        is_musing = previous and re.fullmatch(r"Wait\W+", last)
        if is_musing or ((is_listed or is_reply) and not _SECOND_THOUGHT.search(last)):
            actions = frozenset()
        return self._one_move(actions, f"{previous} {last}")

    def _one_move(self, actions: Iterable[str], text: str) -> str:
        """Return the only legal move among `actions`, or refuse.

        `text` only words the refusal: without actions, that lists the moves mentioned in `text`.
        """
        meant = set(actions)
        named = meant or self._reader.mentioned(text)
        moves = [each for each in self._legal if each in named]
        if len(moves) > 1:
            raise UnoError(f"The reply could mean {' or '.join(moves)}. Name one move.")
        if meant and moves:
            return moves[0]
        if len(meant) == 1 and meant <= self._reader.cards:
            raise UnoError(f"{card_words(meant.pop())} is not a legal move.")
        raise UnoError("The reply names no legal move as its answer.")


def _strength(label: re.Match[str], before: str) -> _Strength | None:
    """Return how much a label counts, if at all, given the words before it in its sentence."""
    noun, near = label["noun"].lower(), before[-60:]
    is_answer = noun == "answer" or bool(label["final"])
    if _RUNNER_UP.search(near):
        return None
    if label["verb"] and not is_answer and not near.lower().endswith("my "):
        return None
    # A capital starts a new sentence where a full stop is missing.
    starts_anew = label[0].startswith(("Answer:", "Final")) and not _HEADING_WORD.search(near)
    is_own = noun == "boxed" or starts_anew or _OWN_MOVE.search(near)
    if is_own and not CONDITION.search(before):
        return _Strength.FINAL if is_answer else _Strength.TENTATIVE
    return _Strength.VETO_ONLY if is_answer or noun == "boxed" else None
