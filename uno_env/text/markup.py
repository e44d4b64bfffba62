"""Turning a language model's reply into plain sentences, without thoughts, JSON or formatting."""

import json
import re
from collections.abc import Iterator
from typing import Any

# A failed attempt may read to the end of the reply, so their number is bounded.
MOST_JSON_OBJECTS = 50

_TYPOGRAPHY = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\uff1a": ":", "\u3002": ". "}
    | {"\u2026": "...", "\r": "\n", "\ufeff": "", "\u200b": ""}
)
_THOUGHT = "think|thought|reason|analy|scratch|reflect|monologue"
_FENCED_THOUGHT = re.compile(rf"```(?:{_THOUGHT}).*?(?:```|\Z)", re.DOTALL | re.IGNORECASE)
# The marks of gpt-oss, Gemma and Ollama, which are no pairs of tags.
_THOUGHT_BEGINS = re.compile(r"<\|channel\|?> ?(?:analysis|thought)|\Aanalysis(?=[A-Z])")
_THOUGHT_ENDS = re.compile(r"<\|channel\|> ?final|assistantfinal|<channel\|>|\.\.\.done thinking\.")
_TAG = re.compile(
    r"[<\[\u25c1]\|?(?P<end>/|end(?:[_ ]of)?[_ ])?(?:(?:begin|start)(?:[_ ]of)?[_ ])?"
    r"(?P<name>[^\W\d][\w: -]{0,30}?)(?: \w{1,20}=[^<>]{0,80})?\|?[>\]\u25b7]",
    re.IGNORECASE,
)
# What stands for the opening tags whose content is part of the reply proper.
_VISIBLE = {
    **dict.fromkeys(["answer", "final_answer"], "\nAnswer: "),
    **dict.fromkeys(["move", "action", "choice", "decision"], "\nMove: "),
    **dict.fromkeys(["response", "reply", "output", "solution", "result", "final"], "\n"),
    **dict.fromkeys(["p", "div", "json", "tool_call"], "\n"),
    **dict.fromkeys(["b", "strong", "i", "em", "u", "code", "span", "mark", "font"], " "),
    **dict.fromkeys(["card", "color", "box"], " "),
}

_ANSWER_KEY = re.compile(r"(?:(?:final|my|chosen|selected|best)_?)?(?:answer|move|action|choice)")
_MORE_ANSWER_KEYS = ("decision", "arguments", "parameters")
_PART_KEYS = ("card", "color", "value", "rank", "number", "target")
_ONLY_A_VERB = re.compile(r"(?:play|choose|pick|name|select)(?:[ _-]?(?:card|color|target))?")
_DEEPEST_JSON = 4

_REWRITES = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"~~[^~\n]{1,200}~~", " "),  # struck out
        (r"""(?<=[\w,.] )["'`]answer:""", "as in answer:"),  # quoted, as from the instruction
        (r"""["'], ?(?=["']\w{1,40}["'] ?:)""", "\n"),  # the next field of a Python dict
        (r"\\(?:boxed|fbox)\b", " boxed: "),
        (r"```\w{0,12}$|\\[a-z]{1,20}|\\[^a-z]", " "),
        (r"^ {0,8}(?:[-*\u2022]|\d{1,3}[.)]) ", "- "),
        (r"""[*`"]|(?<![a-z])'|'(?![a-z])""", ""),
        (r"[#$~_{}<>]|[^\S\n]", " "),
        (r" +", " "),
        (r" ?\n[ \n]*", "\n"),
        (r"^ ?((?:final |my )?(?:answer|move))(?:$| [-\u2013\u2014] )", r"\1:"),  # a heading
        (r": ?\n(?!- .{0,200}\n- )", ": "),  # what follows a colon belongs to it, unless a list
        (r"\b(wild|draw)\n(?=(?:draw )?(?:two|four|[24])\.? ?$)", r"\1 "),  # one name, wrapped
        (r"\n(or|and)\n", r" \1 "),
    ]
]
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?!or\b)|\n", re.IGNORECASE)


def plain_sentences(reply: str) -> list[str]:
    """Split a reply into sentences. An answer in tags or JSON gets a label, such as `Move:`."""
    text = _with_json_in_words(_without_thoughts(reply.translate(_TYPOGRAPHY)))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return [each.strip() for each in _SENTENCE_END.split(text) if re.search(r"\w", each)]


def _without_thoughts(text: str) -> str:
    """Drop all that stands between a pair of unknown tags, and thoughts that lack one tag."""
    text = _FENCED_THOUGHT.sub("\n", text)
    text = _THOUGHT_ENDS.sub("</think>", _THOUGHT_BEGINS.sub("<think>", text))
    kept: list[str] = []
    opened: dict[str, int] = {}  # each open tag's place in `kept`
    place = 0
    for tag in _TAG.finditer(text):
        kept.append(text[place : tag.start()])
        name, place = tag["name"].lower(), tag.end()
        if re.search(_THOUGHT, name):
            name = "think"
        if name in _VISIBLE:
            kept.append(_VISIBLE[name][0] if tag["end"] else _VISIBLE[name])
        elif not tag["end"]:
            opened.setdefault(name, len(kept))
            kept.append("\n" if "|" in tag[0] or name == "br" else tag[0])
        else:
            start = opened.get(name, 0 if name == "think" else len(kept))
            while opened and next(reversed(opened.values())) >= start:
                opened.popitem()
            kept[start:] = ["\n"]
    kept.append(text[place:])
    return "".join(kept[: opened.get("think")])


def _with_json_in_words(text: str) -> str:
    """Replace each JSON object by the moves that it gives, so that its other fields go unread."""
    kept, place, decoder = [], 0, json.JSONDecoder(strict=False)
    opening, searched = re.compile(r'\{\s{0,40}"'), 0
    for _ in range(MOST_JSON_OBJECTS):
        if not (found := opening.search(text, searched)):
            break
        try:
            fields, searched = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            searched = found.end()
            continue
        moves = [f"Move: {' '.join(move.split())}\n" for move in _moves_in(fields, _DEEPEST_JSON)]
        kept += [text[place : found.start()], "\n", *(moves or ["(no move)\n"])]
        place = searched
    return "".join([*kept, text[place:]])


def _moves_in(value: Any, depth: int) -> Iterator[str]:
    if not isinstance(value, dict) or not depth:
        yield str(value) if isinstance(value, str | int) else "none"
        return
    fields = {key.lower().replace(" ", "_"): each for key, each in value.items()}
    keys = [key for key in fields if _ANSWER_KEY.fullmatch(key) or key in _MORE_ANSWER_KEYS]
    if depth < _DEEPEST_JSON and "type" in fields:
        keys.append("type")
    if fields.get("value") is False:
        keys = []
    answers = [move for key in keys for move in _moves_in(fields[key], depth - 1)]
    if moves := [each for each in answers if not _ONLY_A_VERB.fullmatch(each.lower())]:
        yield from moves
    # Without a verb, a flag may say that the card is not to be played.
    elif answers or not any(isinstance(each, bool) for each in fields.values()):
        parts = [fields[key] for key in _PART_KEYS if fields.get(key) is not None]
        if parts:
            yield ", ".join(move for part in parts for move in _moves_in(part, depth - 1))
