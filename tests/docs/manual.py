"""The manual's tables that come from the code. `python -m tests.docs.manual` rewrites them."""

import itertools
import json
import re
from fractions import Fraction
from pathlib import Path

from uno_agents.algorithms.built_in import BUILT_IN
from uno_agents.integrations.sb3.trainer import MaskableSettings
from uno_env import CANONICAL_FIELDS, Rules, layout
from uno_env.cards import RANK_COUNT, WILD
from uno_env.effects import ALL_EFFECTS, MAX_EFFECTS
from uno_env.envs.spaces import HIDDEN_PARTS
from uno_env.rules import CHOICES, FULL_PRESETS, OPTIONS, PRESETS, RANGES

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS / f"{name}.md" for name in ("rules", "environment", "algorithms", "frameworks")]
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def span(first, last):
    return str(first) if first == last else f"{first} to {last}"


def presets():
    differing = [name for name in OPTIONS if any(name in PRESETS[e] for e in FULL_PRESETS)]
    tables = [Rules.preset(name) for name in FULL_PRESETS]
    yield "", *(f"`{name}`" for name in FULL_PRESETS)
    yield "cards", *(sum(rules.deck) for rules in tables)
    yield "first color", *(rules.colors[0] for rules in tables)
    for name in differing:
        yield f"`{name}`", *(f"`{json.dumps(rules.to_dict()[name])}`" for rules in tables)


def options():
    yield "option", "values", "in `classic`"
    special = {
        "first_player": 'a seat, or `"random"`',
        "custom_cards": f"lists of up to {MAX_EFFECTS} effects",
        "deck": "a table of cards and their copies",
    }
    for name in OPTIONS:
        values = special.get(name, "`true`, `false`")
        if name in CHOICES:
            values = ", ".join(f'`"{word}"`' for word in CHOICES[name])
        elif name in RANGES:
            values = "{:,} to {:,}".format(*RANGES[name])
        default = json.dumps(({"deck": None, "reshuffle": True} | Rules().to_dict())[name]).replace(
            "null", '"none"'
        )
        yield f"`{name}`", values, f"`{default}`"


def actions():
    def family(entry):
        action, name = entry
        if action < WILD:
            return action // RANK_COUNT
        return "target" if name.startswith("target") else action

    yield "id", "action"
    for _, group in itertools.groupby(enumerate(Rules().actions), family):
        ids, names = zip(*group, strict=True)
        words = ", ".join(f"`{name}`" for name in names)
        if len(ids) == RANK_COUNT:
            words = f"`{names[0]}` to " + ", ".join(f"`{name}`" for name in names[9:])
        elif len(ids) > 1:
            words = f"`{names[0]}` to `{names[-1]}`"
        yield span(ids[0], ids[-1]), words


def canonical():
    return observation(CANONICAL_FIELDS)


def observation(fields=layout.FIELDS):
    yield "index", "field", "shape", "max", "unit", "meaning"
    for field in fields.values():
        shape = " x ".join(map(str, field.shape)) or 1
        unit = Fraction(field.unit).limit_denominator()
        yield (
            span(field.start, field.stop - 1),
            f"`{field.name}`",
            shape,
            field.most,
            unit,
            field.meaning,
        )


def effects():
    yield "code", "effect", "who", "count"
    numbered = enumerate(ALL_EFFECTS, start=1)
    for _, group in itertools.groupby(numbered, lambda each: (each[1].effect, each[1].who)):
        codes, same = zip(*group, strict=True)
        first, last = same[0], same[-1]
        who, count = first.who and f"`{first.who}`", first.count and span(first.count, last.count)
        yield span(codes[0], codes[-1]), f"`{first.effect}`", who or "", count or ""


def state():
    yield "index", "part"
    start = 0
    for name, size, _ in [("observation", layout.OBSERVATION_SIZE, None), *HIDDEN_PARTS]:
        yield span(start, start + size - 1), f"`{name}`"
        start += size


def settings():
    fields = [cls.Settings.model_fields for cls in BUILT_IN.values()]
    yield "setting", *(f"`{algo}`" for algo in BUILT_IN), "meaning"
    for name in dict.fromkeys(name for each in fields for name in each):
        defaults = (each[name].default if name in each else "" for each in fields)
        (meaning,) = {each[name].description for each in fields if name in each}
        yield f"`{name}`", *defaults, meaning


def maskable():
    yield "setting", "default", "meaning"
    for name, field in MaskableSettings.model_fields.items():
        yield f"`{name}`", field.default, field.description


MAKERS = (presets, options, actions, observation, canonical, effects, state, settings, maskable)
TABLES = {maker.__name__: maker for maker in MAKERS}


def markdown(rows):
    head, *body = ("| " + " | ".join(map(str, row)) + " |\n" for row in rows)
    return "".join([head, "|---" * (head.count("|") - 1) + "|\n", *body])


def refreshed(text):
    return GENERATED.sub(lambda found: found[1] + markdown(TABLES[found[2]]()) + found[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
