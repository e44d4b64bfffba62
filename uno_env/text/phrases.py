"""Reading one sentence as a move: `red 5`, `I'll keep it`, or `Wild, because it wins`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..cards import CARD_COUNT, NUMBER_WORDS, RANK_COUNT, WILD, read_card
from ..rules import Rules

LONGEST_SENTENCE = 400  # in characters; the rest of a sentence is not read
_LONGEST_PHRASE = 8  # in words

_WORD = re.compile(r"\+|[^\W_]+(?:'[a-z]+)?")
_DIGITS = {word: str(digit) for digit, word in enumerate(NUMBER_WORDS)}
_NOT = r"(?:no|not|don't|do not|won't|decline to)"
_PHRASES = {
    "draw": r"draw(?:ing)?(?: (?:a|1|another)(?: new)? card| 1| card)?(?: from the (?:deck|pile))?"
    r"|(?:pick up|take) a card",
    "pass": r"pass",
    "uno": r"(?:call |say |shout )?uno",
    "catch": r"catch(?: them| it| player \d| the (?:missed )?(?:uno call|uno|call))?",
    "accept": r"accept(?: it| (?:and )?(?:draw |take )?(?:the )?(?:wild )?(?:draw |\+ )?"
    r"(?:\d+(?: cards)?|cards|penalty))?",
    "challenge": r"challenge(?: it| them| player \d| (?:the |this )?(?:wild )?(?:draw|\+) 4)?",
}
# Each row is (when, action, words): the words mean `action` only if the action `when` is legal.
# So `stay silent` is a pass only where the player could call UNO.
_PHRASES_IN_CONTEXT = [
    ("uno", "pass", rf"(?:stay|keep|remain) (?:silent|quiet)|say nothing|{_NOT} call(?: uno)?"),
    ("uno", "uno", r"call(?: it)?"),
    ("catch", "pass", rf"let it go|{_NOT} catch(?: them)?"),
]

# Words that make a move hypothetical, or put it on another turn: `If they draw, I play red 5`.
CONDITION = re.compile(
    r"\b(?:if|unless|when|once|otherwise|else|either|maybe|perhaps|suppose|assuming|next|later"
    r"|then|eventually|normally|usually|alternatively|after(?! \w+ing| careful))",
    re.IGNORECASE,
)
# A sentence that chooses is read as a lead, a verb, a move and the rest. Only the move is required:
# `So, my move: I'll` `play the` `red 5` `because it matches`.
_LEAD = re.compile(
    r"(?:(?!\+\d)\W)*(?:(?:ok|okay|well|fine|alright|sure|yes|no|wait|actually|instead|now"
    r"|overall|however), |(?:so|therefore|thus|hence),? )*"
    r"(?P<label>(?:(?:my|the|our) )?(?:(?:final|best|chosen|correct|right|safest|optimal) )?"
    r"(?:(?:answer|move|action|choice|decision|play|recommendation|(?<=right )call)"
    r"(?: is(?: to)?\b| ?:)"
    r"|(?:color|target|boxed) ?:)\W*?(?=[\w+]))*"
    r"(?P<subject>(?:(?:i|we)(?:'ll|'d|'m| will| would| should| shall| am)?|let's)"
    r"(?: going to| gonna| like to| choose to| decide to| have to)?(?: just| now)? )?"
)
# The verb, with the small words that lead to the move: `play the`, `go with`, `name the color`.
_VERB = re.compile(
    r"(?P<verb>(?:(?P<play>play(?:ing)?|stack|use|put down|jump in with)|choos(?:e|ing)|pick"
    r"|select|name|call|declare|go(?:ing)? (?:with|for)|(?:change|switch) (?:the color )?to"
    r"|swap (?:hands )?with)\b:? )?(?:(?:the|a|my) )?(?:(?:color|drawn) )?"
)
# A reason before the choice: `The top card is red, so` or `Since I hold no blue,`.
_REASON_BEFORE = re.compile(
    r".*\b(?:so|therefore|thus|but),? (?=(?:i|we|let's|my|the)\b)"
    r"|\W*(?:since|because|given|as|considering|based on|to|after|on balance|in conclusion"
    r"|i (?:won't|will not|don't|can't|cannot))\b.*, (?=(?:i|we|let's|my|the)\b)"
)
# What looks like a reason may hold a choice of its own: `I play red 5, but I'll play the Wild`.
_EARLIER_CHOICE = re.compile(r"\bi(?:'ll| will)? (?:play|choose|pick)\b")
# Punctuation and filler that may end the sentence after a move: `, please!` or `this turn.`
_CLOSING = re.compile(r"(?:\W|\b(?:now|instead|here|please|of course|this turn|it is|uno)\b)*")
# A reason or a plan after the move: `because it matches`, `to keep the Wild`, `and call UNO`.
_REASON_AFTER = re.compile(
    r"\W*\b(?:because|since|as (?:i|it|they|this|that|the)|which"
    r"|to(?! (?:an?|the|my|your|their)\b)"  # not `I draw to a close`
    r"|in order to|so that|so (?:i|they) can"
    r"|rather than|instead of|on (?:top|the (?:pile|discard|red|pink|yellow|green|blue))"
    r"|(?:keep|sav|leav|match|forc|choos|nam|chang|call|hold)ing"
    r"|and (?:then )?(?:i |i'll )?(?:keep|save|hold|choose|name|pick|change|call|say|declare))\b"
)
# Text after a move which shows that the move is not being chosen.
_DOUBTS = [
    r"[?\u274c\u2717]",  # a question mark or a cross: `Wild?`
    r"^\.\d",  # the move's number is the start of a decimal: `red 0.4`
    r"\b(?:illegal|not (?:a )?(?:legal|allowed|possible|valid|playable))\b",
    r"^\W*(?:or|if|unless|but|maybe|perhaps|wait|actually)\b",  # a hedge: `Wild, if I must`
    # A verdict: `Challenge: no`, `Wild - too risky`.
    r"^\W*(?:no|nope|nah|never|false|0|can't|cannot|don't|won't|too|declined|rejected)\b",
    # `Wild, not yet` is a verdict, but `Wild, not the red 5` is a choice.
    r"^\W*not\b(?! (?:the |a |my )?(?:wild|draw|red|pink|yellow|green|blue))",
    # The rest of the name of a card that does not exist: `Draw Two (purple)`, `Wild, Draw Six`.
    r"^\W*(?:purple|orange|draw \w+(?=\W*$))\b",
]
_DOUBT = re.compile("|".join(_DOUBTS))
# A remark on what may come of an answer, which sets no condition: `(if it fails, I draw 6)`.
_OUTCOME = re.compile(r"\(if [^,()]+, (?![^()]*\b(?:if|or|else|otherwise)\b)[^()]*\)")
# The moves that a reason names are no choices: `rather than accept and draw 4`.
_WHOLE_REASON = re.compile(r"\b(?:because|since|rather than)\b(?:(?!\b(?:but|or|so)\b)[^;)])*")
_CLAUSE_END = re.compile(
    r"[^\w +'-]| - |\b(?:or|and|but|so|maybe|perhaps|else|otherwise|actually|instead|vs|i mean"
    r"|if|to|rather(?! than))\b"
)


class _Reading(NamedTuple):
    """One way in which a text begins with a move."""

    actions: frozenset[str]  # several if the words fit several, as `Skip` does
    rest: str  # the text after the move
    is_announced: bool  # whether `I play`, `Move:` or the like comes before the move


class MoveReader:
    """Finds the moves that a sentence names, legal or not, given one decision's legal actions."""

    def __init__(self, rules: Rules, legal: tuple[str, ...]):
        self._rules, self._legal = rules, frozenset(legal)
        self.cards = frozenset(rules.actions[:CARD_COUNT])
        self._phrases = [(re.compile(words), action) for action, words in self._action_phrases()]

    def chosen(
        self, sentence: str, is_explicit: bool = False, must_be_announced: bool = False
    ) -> frozenset[str]:
        """Return the actions that a sentence chooses, or none if it does more than choose.

        Args:
            sentence: A move, or `I play` and a move with perhaps a reason.
            is_explicit: Whether the sentence follows a label such as `Answer:`. Any remark may
                then follow the move, except a doubt or a second choice.
            must_be_announced: Whether a bare name, without `I play` or the like, chooses nothing.
        """
        if len(sentence) > LONGEST_SENTENCE and not is_explicit:
            return frozenset()
        text = sentence[:LONGEST_SENTENCE].lower()
        if is_explicit:
            text = _OUTCOME.sub("", text)
        readings = [r for r in self._readings(text) if r.is_announced or not must_be_announced]
        reason = _REASON_BEFORE.match(text)
        if reason and not (CONDITION.search(reason[0]) or _EARLIER_CHOICE.search(reason[0])):
            readings += [r for r in self._readings(text[reason.end() :]) if r.is_announced]
        return next((r.actions for r in readings if self._is_choice(r, is_explicit)), frozenset())

    def opening(self, sentence: str) -> frozenset[str]:
        """Return the cards or legal actions that a sentence begins with, whatever follows them."""
        readings = self._readings(sentence[:LONGEST_SENTENCE].lower())
        return next((r.actions for r in readings), frozenset()) & (self._legal | self.cards)

    def mentioned(self, text: str) -> set[str]:
        """Return the legal actions that the end of the text speaks of."""
        text, position, found = text[-LONGEST_SENTENCE:].lower(), 0, set[str]()
        for word in _WORD.finditer(text):
            if word.start() >= position and (phrases := self._phrases_at(text, word.start())):
                position = max(phrases)
                found |= phrases[position]
        return found & self._legal

    def _readings(self, text: str) -> Iterator[_Reading]:
        """Yield each way that the text begins with a move, the longest first."""
        lead = _LEAD.match(text)
        assert lead  # every part of both patterns is optional
        verb = _VERB.match(text, lead.end())
        assert verb
        # A card needs a verb after `I`, since `I skip` does not mean the Skip.
        phrases = self._phrases_at(text, lead.end(), with_cards=not lead["subject"])
        if verb["verb"] or not lead["subject"]:
            for end, actions in self._phrases_at(text, verb.end()).items():
                # `Play Draw Four` means the card, not accepting four cards. `Play UNO` is the game.
                unmeant = {"accept", "uno"} if verb["play"] else set()
                phrases[end] = phrases.get(end, set()) | actions - unmeant
        is_announced = bool(lead["label"] or lead["subject"] or verb["verb"])
        for end in sorted(phrases, reverse=True):
            yield _Reading(frozenset(phrases[end]), text[end:], is_announced)

    def _is_choice(self, reading: _Reading, is_explicit: bool) -> bool:
        """Whether the text after a move leaves that move as the one choice."""
        actions, rest, is_announced = reading
        if _DOUBT.search(rest):
            return False
        if _CLOSING.fullmatch(rest):
            return is_explicit or not rest.endswith("...")
        # The rest must be a separate remark. In `Wild is bad`, the move is only the subject.
        if is_explicit:
            is_remark = re.match(r"\s*[^\w\s+']", rest) or _REASON_AFTER.match(rest)
        else:
            is_hedged = re.search(r"\b(?:if|unless|but|or)\b", rest)
            is_remark = _REASON_AFTER.match(rest) if is_announced and not is_hedged else None
        parts = _CLAUSE_END.split(_WHOLE_REASON.sub("because", rest))
        clauses = [each.strip() for each in parts if _WORD.search(each)]
        return bool(is_remark) and not any(
            # No clause may be another legal move, nor the first any card: that is a list.
            (others - actions) & (self._legal if index else self._legal | self.cards)
            for index, clause in enumerate(clauses)
            for others, left, _ in self._readings(clause)
            if not left and not others & actions
        )

    def _phrases_at(self, text: str, start: int, with_cards: bool = True) -> dict[int, set[str]]:
        """Return what the words from `start` on may mean, by the position where they end."""
        found, words = dict[int, set[str]](), list[str]()
        for word in _WORD.finditer(text, start):
            if len(words) == _LONGEST_PHRASE:
                break
            words.append(_DIGITS.get(word[0], word[0]))
            phrase = " ".join(words)
            actions = {action for pattern, action in self._phrases if pattern.fullmatch(phrase)}
            if actions := actions | (self._cards_named(phrase) if with_cards else set()):
                found[word.end()] = actions
        return found

    def _cards_named(self, phrase: str) -> set[str]:
        names, colors = self._rules.actions, self._rules.colors
        if phrase.startswith(("card", "number")):  # `Card: red 5` may only describe the table
            return set()
        phrase = re.sub(r" (?:of|in) ", " ", phrase)
        if spelled := read_card(phrase, colors):
            return {names[spelled.card]}
        # `Skip` without a color stands for the Skips of all colors.
        if re.match(r"skip|reverse|draw|plus|\+", phrase):
            spelled = read_card(f"{colors[0]} {phrase}", colors)
        return set(names[spelled.card : WILD : RANK_COUNT]) if spelled else set()

    def _action_phrases(self) -> Iterator[tuple[str, str]]:
        """Yield each action with a pattern of words for it. `_cards_named` reads cards' names."""
        legal = self._legal
        yield from _PHRASES.items()
        yield from ((action, words) for when, action, words in _PHRASES_IN_CONTEXT if when in legal)
        yield from ((f"color:{color}", f"(?:color )?{color}") for color in self._rules.colors)
        for action in (each for each in legal if each.startswith("target:")):
            seat = rf"(?:(?:player|target|opponent|p) ?)?{action[-1]}"
            yield action, rf"{seat}(?:'s hand|'s cards| who (?:has|holds) \d+ cards?)?"
        if "accept" in legal:
            # A Wild Draw Four costs more than two, so there `Draw Two` can only be the card.
            unless = "(?!draw 2$)" if "challenge" in legal else ""
            yield "accept", rf"{unless}(?:draw|take)(?: the)?(?: \d+)?(?: cards| penalty)?"
        if legal == {"accept", "challenge"}:
            yield "accept", rf"{_NOT} challenge"
        if "pass" in legal and len(legal) == 2:
            for card in legal & self.cards:
                name = " ".join(_DIGITS.get(word, word) for word in card.split("-"))
                it = rf"(?: it| (?:the |my |this )?(?:drawn )?(?:card|{name}(?: card)?))?"
                yield "pass", rf"(?:keep|hold){it}(?: for later)?|wait|{_NOT} (?:play{it}|jump in)"
                yield card, r"play(?: it| the (?:drawn )?card)?|jump in"
