"""Turning a language model's reply into plain sentences, without thoughts, JSON or formatting."""

import json
import re
from collections.abc import Iterator
from typing import Any

# Decoding JSON that turns out to be broken may scan the rest of the reply. Only this many objects
# are tried, so that the time stays linear.
MAX_JSON_OBJECTS = 50

_TYPOGRAPHY = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\uff1a": ":", "\u3002": ". "}
    | {"\u2026": "...", "\r": "\n", "\ufeff": "", "\u200b": ""}
)
# A tag or a code fence holds thoughts if its name has one of these, as `<reasoning>` does.
_THOUGHT = "think|thought|reason|analy|scratch|reflect|monologue"
_FENCED_THOUGHT = re.compile(rf"```(?:{_THOUGHT}).*?(?:```|\Z)", re.DOTALL | re.IGNORECASE)
# gpt-oss, Gemma and Ollama mark thoughts without a matching pair of tags. Their marks are turned
# into `<think>` and `</think>`.
_THOUGHT_BEGINS = re.compile(r"<\|channel\|?> ?(?:analysis|thought)|\Aanalysis(?=[A-Z])")
_THOUGHT_ENDS = re.compile(r"<\|channel\|> ?final|assistantfinal|<channel\|>|\.\.\.done thinking\.")
# An opening or closing tag: `<think>`, `</answer>`, `[THINK]`, `<|end_of_thought|>`, `<p id=a>`,
# or a name between triangles, as Kimi writes it.
_TAG = re.compile(
    r"[<\[\u25c1]\|?(?P<end>/|end(?:[_ ]of)?[_ ])?(?:(?:begin|start)(?:[_ ]of)?[_ ])?"
    r"(?P<name>[^\W\d][\w: -]{0,30}?)(?: \w{1,20}=[^<>]{0,80})?\|?[>\]\u25b7]",
    re.IGNORECASE,
)
# Tags whose content is kept, each with the text that replaces its opening tag. The closing tag is
# replaced by the first character of that text: a line break or a space.
_KEPT_TAGS = {
    **dict.fromkeys(["answer", "final_answer"], "\nAnswer: "),
    **dict.fromkeys(["move", "action", "choice", "decision"], "\nMove: "),
    **dict.fromkeys(["response", "reply", "output", "solution", "result", "final"], "\n"),
    **dict.fromkeys(["final_response", "final_output", "p", "div", "json", "tool_call"], "\n"),
    **dict.fromkeys(["b", "strong", "i", "em", "u", "code", "span", "mark", "font"], " "),
    **dict.fromkeys(["card", "color", "box"], " "),
}

# The keys of JSON that hold a move.
_ANSWER_KEY = re.compile(r"(?:(?:final|my|chosen|selected|best)_?)?(?:answer|move|action|choice)")
_MORE_ANSWER_KEYS = ("decision", "arguments", "parameters")
# Keys that hold a part of a move, in the order of joining: {"color": "red", "value": 5}.
_PART_KEYS = ("card", "color", "value", "rank", "number", "target")
_ONLY_A_VERB = re.compile(r"(?:play|choose|pick|name|select)(?:[ _-]?(?:card|color|target))?")
_MAX_JSON_DEPTH = 4

# Applied in this order to the whole reply.
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for pattern, replacement in [
        # Drop text that is struck out.
        (r"~~[^~\n]{1,200}~~", " "),
        # `End with "Answer: draw"` only quotes a label. The quotation marks go below, so put words
        # before the label that keep it from counting as the model's own.
        (r"""(?<=[\w,.] )["'`]answer:""", "as in answer:"),
        # Give each field of a Python dict its own line.
        (r"""["'], ?(?=["']\w{1,40}["'] ?:)""", "\n"),
        # Turn a box of LaTeX into a label. Then drop other commands, and code fences.
        (r"\\(?:boxed|fbox)\b", " boxed: "),
        (r"```\w{0,12}$|\\[a-z]{1,20}|\\[^a-z]", " "),
        # Begin every item of a list with `- `.
        (r"^ {0,8}(?:[-*\u2022]|\d{1,3}[.)]) ", "- "),
        # Drop emphasis and quotation marks, but not apostrophes. Other markup becomes a space.
        (r"""[*`"]|(?<![a-z\d])'|'(?![a-z])""", ""),
        (r"[#$~_{}<>]|[^\S\n]", " "),
        # Collapse spaces and empty lines.
        (r" +", " "),
        (r" ?\n[ \n]*", "\n"),
        # Turn the heading `Answer`, or `Answer - `, into a label.
        (r"^ ?((?:final |my )?(?:answer|move))(?:$| [-\u2013\u2014] )", r"\1:"),
        # Join the line after a colon to it, unless that line begins a list.
        (r": ?\n(?!- .{0,200}\n- )", ": "),
        # Join a card's name that runs over two lines, and lines with a lone `or` between them.
        (r"\b(wild|draw)\n(?=(?:draw )?(?:two|four|[24])\.? ?$)", r"\1 "),
        (r"\n(or|and)\n", r" \1 "),
        # Drop the number or letter in `Answer: 2. red 5`. Before `Player`, a number may be a seat.
        (
            r"(?<=answer: )\(?(?:[a-z][.)]|\d\d?[.)](?! player)) "
            r"(?=[\w +-]{1,40}(?:\(|\.? ?$(?!\n- )))",
            "",
        ),
        # Drop the unfinished end of an answer that is repeated until the tokens run out.
        (r"(answer: [^:\n]{0,30})([^:\n]{1,30}\s)\1\2\1\Z", r"\1\2"),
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
    """Drop thoughts, and the content of any other pair of tags that is not in `_KEPT_TAGS`.

    A lone `</think>` drops all the text before it, and a lone `<think>` all the text after it.
    Other lone tags drop no text, since `[green 4]` looks like a tag too.
    """
    text = _FENCED_THOUGHT.sub("\n", text)
    text = _THOUGHT_ENDS.sub("</think>", _THOUGHT_BEGINS.sub("<think>", text))
    kept: list[str] = []
    opened: dict[str, int] = {}  # the index in `kept` of each tag that is still open
    position = 0
    for tag in _TAG.finditer(text):
        kept.append(text[position : tag.start()])
        name, position = tag["name"].lower().replace(" ", "_"), tag.end()
        if re.search(_THOUGHT, name):
            name = "think"
        if name in _KEPT_TAGS:
            kept.append(_KEPT_TAGS[name][0] if tag["end"] else _KEPT_TAGS[name])
        elif not tag["end"]:
            opened.setdefault(name, len(kept))
            kept.append("\n" if "|" in tag[0] or name == "br" else tag[0])
        else:
            start = opened.get(name, 0 if name == "think" else len(kept))
            while opened and next(reversed(opened.values())) >= start:
                opened.popitem()
            kept[start:] = ["\n"]
    kept.append(text[position:])
    return "".join(kept[: opened.get("think")])


def _with_json_in_words(text: str) -> str:
    """Replace each JSON object by the moves that it gives, so that its other fields go unread."""
    kept, position, decoder = [], 0, json.JSONDecoder(strict=False)
    opening, searched = re.compile(r'\{\s{0,40}"'), 0
    for _ in range(MAX_JSON_OBJECTS):
        if not (found := opening.search(text, searched)):
            break
        try:
            fields, searched = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            searched = found.end()
            continue
        moves = [f"Move: {' '.join(move.split())}\n" for move in _moves_in(fields, _MAX_JSON_DEPTH)]
        kept += [text[position : found.start()], "\n", *(moves or ["(no move)\n"])]
        position = searched
    return "".join([*kept, text[position:]])


def _moves_in(value: Any, depth: int) -> Iterator[str]:
    """Yield the text of each move in a JSON value, looking `depth` levels down.

    The fields that hold an answer come first. If they are missing or hold only a verb, as in
    `{"action": "play", "card": "red 5"}`, the move is put together from `_PART_KEYS`.
    """
    if not isinstance(value, dict) or not depth:
        yield str(value) if isinstance(value, str | int) else "none"
        return
    fields = {key.lower().replace(" ", "_"): each for key, each in value.items()}
    keys = [key for key in fields if _ANSWER_KEY.fullmatch(key) or key in _MORE_ANSWER_KEYS]
    if depth < _MAX_JSON_DEPTH and "type" in fields:
        keys.append("type")
    if fields.get("value") is False:
        keys = []
    answers = [move for key in keys for move in _moves_in(fields[key], depth - 1)]
    if moves := [each for each in answers if not _ONLY_A_VERB.fullmatch(each.lower())]:
        yield from moves
    # Without a verb, a boolean may turn the card down: {"card": "red 9", "play": false}.
    elif answers or not any(isinstance(each, bool) for each in fields.values()):
        parts = [fields[key] for key in _PART_KEYS if fields.get(key) is not None]
        if parts:
            yield ", ".join(move for part in parts for move in _moves_in(part, depth - 1))
