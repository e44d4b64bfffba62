"""Reading one sentence as a move: `red 5`, `I'll keep it`, or `Wild, because it wins`."""

import re
from collections.abc import Iterator

from ..cards import CARD_COUNT, NUMBER_WORDS, RANK_COUNT, WILD, read_card
from ..rules import Rules

# No more of a sentence is read.
LONGEST_SENTENCE = 400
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
# Where the first action is legal, these words mean the second.
_PHRASES_BESIDE = [
    ("uno", "pass", rf"(?:stay|keep|remain) (?:silent|quiet)|say nothing|{_NOT} call(?: uno)?"),
    ("catch", "pass", rf"let it go|{_NOT} catch(?: them)?"),
]

CONDITION = re.compile(
    r"\b(?:if|unless|when|once|otherwise|else|either|maybe|perhaps|suppose|assuming|next|later"
    r"|then|eventually|normally|usually|alternatively|after(?! \w+ing| careful))",
    re.IGNORECASE,
)
_LEAD = re.compile(
    r"\W*(?:(?:ok|okay|well|fine|alright|sure|yes|no|wait|actually|instead|now|overall), "
    r"|(?:so|therefore|thus|hence),? )*"
    r"(?P<label>(?:(?:my|the|our) )?(?:final |best |chosen )?"
    r"(?:(?:answer|move|action|choice|decision|play)(?: is(?: to)?\b| ?:)"
    r"|(?:color|target|boxed) ?:)\W*?(?=[\w+]))*"
    r"(?P<subject>(?:(?:i|we)(?:'ll|'d|'m| will| would| should| shall| am)?|let's)"
    r"(?: going to| gonna| like to| choose to| decide to| have to)?(?: just| now)? )?"
)
_VERB = re.compile(
    r"(?P<verb>(?:(?P<play>play(?:ing)?|stack|use|put down|jump in with)|choos(?:e|ing)|pick"
    r"|select|name|call|declare|go(?:ing)? (?:with|for)|(?:change|switch) (?:the color )?to"
    r"|swap (?:hands )?with)\b:? )?(?:(?:the|a|my) )?(?:(?:color|drawn) )?"
)
# What may stand before `I play` in one sentence: grounds, or a move that is turned down.
_GROUNDS = re.compile(
    r".*\b(?:so|therefore|thus|but),? (?=(?:i|we|let's|my|the)\b)"
    r"|\W*(?:since|because|given|as|considering|based on|to|after|on balance|in conclusion"
    r"|i (?:won't|will not|don't|can't|cannot))\b.*, (?=(?:i|we|let's|my|the)\b)"
)
_EARLIER_CHOICE = re.compile(r"\bi(?:'ll| will)? (?:play|choose|pick)\b")
_CLOSING = re.compile(r"(?:\W|\b(?:now|instead|here|please|of course|this turn|it is|uno)\b)*")
_REASON = re.compile(
    r"\W*\b(?:because|since|as (?:i|it|they|this|that|the)|which|to"
    r"|in order to|so that|so (?:i|they) can"
    r"|rather than|instead of|on (?:top|the (?:pile|discard|red|pink|yellow|green|blue))"
    r"|(?:keep|sav|leav|match|forc|choos|nam|chang|call|hold)ing"
    r"|and (?:then )?(?:i |i'll )?(?:keep|save|hold|choose|name|pick|change|call|say|declare))\b"
)
_DOUBT = re.compile(
    r"[?\u274c\u2717]|^\.\d|\b(?:illegal|not (?:a )?(?:legal|allowed|possible|valid|playable))\b"
    r"|^\W*(?:or|if|unless|but|maybe|perhaps|wait|actually|no|nope|nah|never|false|0|can't"
    r"|too|declined|rejected|purple|orange|draw \w+(?=\W*$)"
    r"|cannot|don't|won't|not(?! (?:the |a |my )?(?:wild|draw|red|pink|yellow|green|blue)))\b"
)
_CLAUSE_END = re.compile(
    r"[^\w +'-]| - |\b(?:or|and|but|so|maybe|perhaps|else|otherwise|actually|instead|vs|i mean"
    r"|if|to|rather(?! than))\b"
)


class MoveReader:
    """Reads moves as people say them, for one decision. It returns legal and illegal ones alike."""

    def __init__(self, rules: Rules, legal: tuple[str, ...]):
        self._rules, self._legal = rules, frozenset(legal)
        self.cards = frozenset(rules.actions[:CARD_COUNT])
        self._phrases = [(re.compile(words), action) for action, words in self._own_phrases()]

    def chosen(self, sentence: str, is_explicit: bool = False) -> frozenset[str]:
        """Return the actions that the sentence may choose: none, unless it is just a choice.

        `I play` and a move may go on to give a reason. A sentence that follows `Answer:`
        `is_explicit`, and may go on to anything but a doubt or a second choice.
        """
        if len(sentence) > LONGEST_SENTENCE and not is_explicit:
            return frozenset()
        text = sentence[:LONGEST_SENTENCE].lower()
        readings = [self._readings(text)]
        grounds = _GROUNDS.match(text)
        if grounds and not (CONDITION.search(grounds[0]) or _EARLIER_CHOICE.search(grounds[0])):
            readings.append(each for each in self._readings(text[grounds.end() :]) if each[2])
        for actions, rest, is_announced in (each for group in readings for each in group):
            if self._may_follow(rest, actions, is_announced, is_explicit):
                return actions
        return frozenset()

    def mentioned(self, text: str) -> set[str]:
        """Return the legal actions that the end of the text speaks of."""
        text, place, found = text[-LONGEST_SENTENCE:].lower(), 0, set[str]()
        for word in _WORD.finditer(text):
            if word.start() >= place and (phrases := self._phrases_at(text, word.start())):
                place = max(phrases)
                found |= phrases[place]
        return found & self._legal

    def _readings(self, text: str) -> Iterator[tuple[frozenset[str], str, bool]]:
        """Yield each way that the text begins with a move, the longest first.

        A way is the actions, the rest of the text, and whether `I play` or the like came first.
        """
        lead = _LEAD.match(text)
        assert lead  # every part of both patterns is optional
        verb = _VERB.match(text, lead.end())
        assert verb
        # `I skip` names no card.
        phrases = self._phrases_at(text, lead.end(), with_cards=not lead["subject"])
        if verb["verb"] or not lead["subject"]:
            for end, actions in self._phrases_at(text, verb.end()).items():
                # `Play Draw Four` takes no cards, and `play UNO` is no call.
                unmeant = {"accept", "uno"} if verb["play"] else set()
                phrases[end] = phrases.get(end, set()) | actions - unmeant
        is_announced = bool(lead["label"] or lead["subject"] or verb["verb"])
        for end in sorted(phrases, reverse=True):
            yield frozenset(phrases[end]), text[end:], is_announced

    def _may_follow(
        self, rest: str, actions: frozenset[str], is_announced: bool, is_explicit: bool
    ) -> bool:
        if _DOUBT.search(rest):
            return False
        if _CLOSING.fullmatch(rest):
            return is_explicit or not rest.endswith("...")
        if is_explicit:
            is_apart = re.match(r"\s*[^\w\s+']", rest) or _REASON.match(rest)
        else:
            is_hedged = re.search(r"\b(?:if|unless|but|or)\b", rest)
            is_apart = _REASON.match(rest) if is_announced and not is_hedged else None
        clauses = [each.strip() for each in _CLAUSE_END.split(rest) if _WORD.search(each)]
        return bool(is_apart) and not any(
            # Any card straight after the move makes a list of them.
            (others - actions) & (self._legal if place else self._legal | self.cards)
            for place, clause in enumerate(clauses)
            for others, left, _ in self._readings(clause)
            if not left and not others & actions
        )

    def _phrases_at(self, text: str, start: int, with_cards: bool = True) -> dict[int, set[str]]:
        """Return what the words from `start` on may mean, by the place where they end."""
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
        # A symbol without its color may be that of any.
        if re.match(r"skip|reverse|draw|plus|\+", phrase):
            spelled = read_card(f"{colors[0]} {phrase}", colors)
        return set(names[spelled.card : WILD : RANK_COUNT]) if spelled else set()

    def _own_phrases(self) -> Iterator[tuple[str, str]]:
        """Yield actions with their words, apart from the names of cards."""
        legal = self._legal
        yield from _PHRASES.items()
        yield from ((action, words) for other, action, words in _PHRASES_BESIDE if other in legal)
        yield from ((f"color:{color}", f"(?:color )?{color}") for color in self._rules.colors)
        for action in (each for each in legal if each.startswith("target:")):
            seat = rf"(?:(?:player|target|opponent|p) ?)?{action[-1]}"
            yield action, rf"{seat}(?: who (?:has|holds) \d+ cards?)?"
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
