"""Reading the move out of a reply as language models write them. It refuses rather than guess."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..cards import CARD_COUNT, NUMBER_WORDS, WILD
from ..rules import Rules, RulesLike
from ..support.errors import UnoError, quoted
from .words import card_words

MAX_REPLY = 1_000_000
# The answer stands at one end of a long reply.
_READ_AT_EACH_END = 5000

_DRAW_TWO, _DRAW_FOUR = (rf"(?:draw ?|plus |\+ ?|d){count}" for count in "24")
_RANKS = (*"0123456789", "skip", "reverse", _DRAW_TWO)
_WILDS = (
    r"wild(?: ?card)?",
    rf"(?:wild(?: card)? ?|w)?{_DRAW_FOUR}(?: wild)?|wild 4",
    r"(?:wild )?played with too much",
    r"(?:wild )?swap hands|wild swap",
    r"(?:wild )?shuffle hands|wild shuffle",
    *(rf"(?:wild )?custom {number}" for number in "123"),
)
_OTHERS = {
    "draw": r"draw(?: (?:a|1|another)(?: new)? card| 1)?|(?:pick up|take) a card",
    "pass": r"pass",
    "uno": r"(?:call |say )?uno",
    "catch": r"catch",
    "accept": r"accept(?: (?:and )?(?:the )?(?:wild )?(?:draw |take |\+)\d+)?",
    "challenge": rf"challenge(?: (?:the |this |that )?(?:wild )?{_DRAW_FOUR})?",
}
_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|$)|^.*</think>", re.DOTALL)
_MARKER = re.compile(
    r"\b(?:answer|move|action|choice|decision)[ \"']*(?:is\b ?:?|[:=])|<answer>|\\boxed"
)
_COMMITS = re.compile(
    r"\b(?:i|we|let'?s|so|therefore)(?:'ll|'d| will| would| should| shall| am going to)?,? "
    r"(?:play|choose|pick|select|name|go with|go for"
    r"|(?=draw|pass|keep|accept|challenge|catch|call))"
)
_REASON = re.compile(
    r"\b(?:because|since|as|which|so that|to (?:keep|save|get|match|force|make|change)|keeping"
    r"|saving|leaving|while)\b"
)
_DENIED = re.compile(
    r"(?:\b(?:not|no|never|cannot|avoid|without|instead of|rather than)|n't)\b(?: [a-z']+){0,4} ?$"
)
_NEW_CLAUSE = re.compile(r"\b(?:so|but|and|then|i|i'll)\b")
_BY_OTHERS = re.compile(r"\b(?:them|they|him|her|opponents?|player(?: \d)?)(?: to| must| will)? $")
_FILLER = re.compile(r"\b(?:i|play|the|a|my|card|color|colour|choose|it)\b|[\W_]")


class _Mention(NamedTuple):
    actions: frozenset[str]  # that the words could mean, legal or not
    start: int
    stop: int
    is_denied: bool


def parse_action(reply: str, legal_actions: Iterable[str], rules: RulesLike = "classic") -> str:
    """The one legal action that the reply chooses. Otherwise `UnoError` says what is wrong."""
    table = Rules.resolve(rules)
    if isinstance(legal_actions, str) or not isinstance(legal_actions, Iterable):
        raise UnoError(f"Give game.legal_actions(), not {quoted(legal_actions)}.")
    legal = tuple(table.actions[table.action_id(str(name))] for name in legal_actions)
    if not isinstance(reply, str):
        raise UnoError(f"A reply is text, not {quoted(reply)}.")
    if len(reply) > MAX_REPLY:
        raise UnoError(f"The reply is over the limit of {MAX_REPLY:,} characters.")
    reader = _reader(table, legal)
    return reader.choice(reader.deciding_part(_cleaned(reply)))


def _cleaned(reply: str) -> str:
    text = _THINKING.sub("", reply.casefold()).strip()
    if len(text) > 2 * _READ_AT_EACH_END:
        text = f"{text[:_READ_AT_EACH_END]} ... {text[-_READ_AT_EACH_END:]}"
    text = re.sub(r"[*`#\ufeff]|\\text\w*", "", text).replace("\u2019", "'")
    text = re.sub(r"(?<=\w)[-_\u2010-\u2013](?=[\w+])|_|[^\S\n]", " ", text)
    for digit, word in enumerate(NUMBER_WORDS):
        text = re.sub(rf"\b{word}\b", str(digit), text)
    return re.sub(" +", " ", text)


class _Reader:
    def __init__(self, rules: Rules, legal: tuple[str, ...]):
        self._legal, self._cards = legal, frozenset(rules.actions[:CARD_COUNT])
        self._patterns = [
            (re.compile(rf"(?<![\w+])(?:{words})(?!\w)"), frozenset(actions))
            for words, *actions in _phrases(rules, legal)
        ]

    def deciding_part(self, text: str) -> str:
        """What follows `Answer:`, or a first or last line that is a move, or else all of it."""
        for marker in reversed(list(_MARKER.finditer(text))):
            line = text[marker.end() :].strip(" \n:").partition("\n")[0]
            line = re.split(r"</answer>|[\"'], ?[\"']", line)[0]  # the next field of some JSON
            if self._mentions(line) or marker[0].startswith(("answer", "<", "\\")):
                parts = _sentences(line)
                return _before_reason(parts[0]) if parts and self._mentions(parts[0]) else line
        sentences = _sentences(text)
        if not sentences:
            return ""
        bare = [each for each in sentences if self._is_bare(each)]
        if commits := list(_COMMITS.finditer(sentences[-1])):
            start = commits[0].start() if " or " in sentences[-1] else commits[-1].start()
            if self._mentions(sentences[-1][start:]):
                return _before_reason(sentences[-1][start:])
        if bare and (bare[-1] == sentences[-1] or bare[0] == sentences[0]):
            return "\n".join(bare)
        committed = [each[m.start() :] for each in sentences if (m := _COMMITS.search(each))]
        chosen = [each for each in map(_before_reason, committed) if self._mentions(each)]
        return "\n".join(chosen or sentences)

    def choice(self, text: str) -> str:
        mentions, legal = self._mentions(text), set(self._legal)
        chosen = [each for each in mentions if not each.is_denied]
        meant = {action for each in chosen for action in each.actions} & legal
        for each in chosen[:1]:
            # An illegal card that is chosen. One that is only spoken of may be the top card.
            before = _COMMITS.sub("", text[: each.start])
            if not each.actions & legal and each.actions <= self._cards and not _words(before):
                raise UnoError(f"{card_words(min(each.actions))} is not a legal move.")
        if not meant and len(legal) == 2:  # "Don't challenge" leaves one move
            left = legal - {action for each in mentions for action in each.actions}
            meant = left if len(left) == 1 and left <= {"pass", "accept"} else set()
        if len(meant) > 1:
            options = " or ".join(each for each in self._legal if each in meant)
            raise UnoError(f"The reply could mean {options}. Name one move.")
        if not meant:
            raise UnoError("The reply names no legal move.")
        return meant.pop()

    def _mentions(self, text: str) -> list[_Mention]:
        """From the left, the longest phrase at each place."""
        found = sorted(
            (match.start(), -match.end(), place)
            for place, (pattern, _) in enumerate(self._patterns)
            for match in pattern.finditer(text)
        )
        mentions: list[_Mention] = []
        for start, stop, place in found:
            actions, last = self._patterns[place][1], mentions[-1] if mentions else None
            if last and (start, -stop) == (last.start, last.stop):
                mentions[-1] = last._replace(actions=last.actions | actions)
            elif not last or start >= last.stop:
                before = text[max(0, start - 60) : start]
                is_denied = bool(_DENIED.search(_NEW_CLAUSE.split(before)[-1]))
                if not (actions & {"draw", "accept"} and _BY_OTHERS.search(before)):
                    mentions.append(_Mention(actions, start, -stop, is_denied))
        return mentions

    def _is_bare(self, sentence: str) -> bool:
        """Whether it is a legal move and nothing else."""
        mentions = self._mentions(sentence)
        if len(mentions) != 1 or not mentions[0].actions & {*self._legal, *self._cards}:
            return False
        rest = f"{sentence[: mentions[0].start]} {sentence[mentions[0].stop :]}"
        return not _words(re.sub(r"^\d+[.)]", "", rest))


_reader = functools.lru_cache(maxsize=4096)(_Reader)


def _words(text: str) -> str:
    return _FILLER.sub("", text)


def _sentences(text: str) -> list[str]:
    """Without questions, which choose nothing."""
    parts = (each.strip() for each in re.split(r"(?<=[.!?]) |\n", text))
    return [each for each in parts if re.search(r"\w", each) and not each.endswith("?")]


def _before_reason(sentence: str) -> str:
    """Unless another move is offered after it."""
    reason = _REASON.search(sentence)
    if not reason or re.search(r"\b(?:or|but)\b", sentence[reason.end() :]):
        return sentence
    return sentence[: reason.start()]


def _phrases(rules: Rules, legal: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Each as its pattern, and the actions that it could mean."""
    names = rules.actions
    for number, color in enumerate(rules.colors):
        for rank, words in enumerate(_RANKS):
            short = rf"|{color[0]} ?{words}" * (words not in ("skip", "reverse"))
            spelled = rf"{color}(?: card| number|,)? ?{words}|{words} (?:of |in )?{color}{short}"
            yield spelled, names[number * len(_RANKS) + rank]
        yield color, f"color:{color}"
    for rank in range(10, len(_RANKS)):  # a symbol without its color
        yield _RANKS[rank], *names[rank : WILD : len(_RANKS)]
    yield from zip(_WILDS, names[WILD:CARD_COUNT], strict=True)
    yield from ((words, action) for action, words in _OTHERS.items())

    for action in legal:
        if action.startswith("target:"):
            yield rf"(?:(?:player|target|opponent|p)[: ]*)?{action[-1]}(?! cards?)", action
    if "accept" in legal:
        yield r"(?:draw|take)(?: the)?(?: \d+)?(?: cards| penalty)?", "accept"
    if "uno" in legal:
        yield r"(?:stay|keep|remain) (?:silent|quiet)|say nothing", "pass"
    if "catch" in legal:
        yield r"let it go", "pass"
    if (
        "pass" in legal
        and len(legal) == 2
        and names.index(card := min(legal, key=names.index)) < CARD_COUNT
    ):
        spoken = card_words(card).lower().replace("two", "2").replace("four", "4")
        yield rf"(?:keep|hold)(?: (?:it|(?:the |my |this )?(?:drawn )?(?:card|{spoken})))?", "pass"
        yield r"wait", "pass"
        yield r"play (?:it|the (?:drawn )?card)|jump in", card
