"""Seeded random tables, and players whose habits reach the game's corners."""

import contextlib

from uno_env import Rules, UnoError
from uno_env.effects import EFFECT_FIELDS, WHO
from uno_env.rules import CHOICES, PRESETS

SWITCHES = (
    "wilds_block_draw_four",
    "two_player_reverse_skips",
    "draw_until_playable",
    "forced_play",
    "seven_zero",
    "jump_in",
    "finish_on_number",
    "reshuffle",
)


def random_effect(rng):
    effect = rng.choice(list(EFFECT_FIELDS))
    fields = {"who": rng.choice(WHO), "count": rng.choice([1, 2, rng.randint(1, 10)])}
    return {"effect": effect} | {field: fields[field] for field in EFFECT_FIELDS[effect]}


def random_deck(rng):
    """From a few kinds of card to many, so that colors go missing and cards have many twins."""
    names = Rules().actions[: rng.choice([26, 52])] + Rules().actions[52:60] * 2
    return {name: rng.randint(1, 4) for name in rng.sample(names, rng.choice([5, 12, 40]))}


def random_rules(rng):
    """A preset with anything from none to all of its options changed."""
    while True:
        with contextlib.suppress(UnoError):
            return any_rules(rng)


def any_rules(rng):
    players = rng.choice([2, 3, 4, rng.randint(2, 10), rng.randint(2, 10)])
    cards = range(rng.randint(0, 3))
    options = {name: rng.choice(words) for name, words in CHOICES.items()}
    options |= {name: rng.random() < 0.5 for name in SWITCHES}
    options |= {
        "hand_size": rng.choice([1, 2, 3, 4, 88 // players]),
        "first_player": rng.choice(["random", rng.randrange(players)]),
        "swap_hands": rng.randint(0, 4),
        "shuffle_hands": rng.randint(0, 4),
        "played_with_too_much": rng.randint(0, 4),
        "custom_cards": [[random_effect(rng) for _ in range(rng.randint(0, 4))] for _ in cards],
        "uno_penalty": rng.choice([0, 1, 2, 4, rng.randint(0, 100)]),
        "target_score": rng.choice([None, 1, 50, rng.randint(1, 500)]),
    }
    if rng.random() < 0.5:
        options["deck"] = random_deck(rng)
    share_changed = rng.choice([0, 0.3, 0.7, 1, 1])
    changed = {name: value for name, value in options.items() if rng.random() < share_changed}
    turns = rng.choice([rng.randint(1, 30), 150, 150, 400])
    return Rules.preset(rng.choice(list(PRESETS)), players=players, max_turns=turns, **changed)


def random_habits(rng, players):
    """For each seat, how often it may draw or pass although it has another choice."""
    habits = rng.choice([[0.05], [0.05], [0.3], [0, 0.1, 0.5, 1]])
    return [rng.choice(habits) for _ in range(players)]


def choose(rng, habit, phase, actions):
    if phase in ("play", "drawn") and len(actions) > 1:
        idle = "draw" if phase == "play" else "pass"
        if idle in actions:
            return idle if rng.random() < habit else rng.choice([a for a in actions if a != idle])
    return rng.choice(actions)


def random_playthrough(rng, game):
    """Yields the action that is about to be taken, at each decision of `game`."""
    habits = random_habits(rng, game.rules.players)
    while game.phase != "over":
        action = choose(rng, habits[game.to_move], game.phase, game.legal_actions())
        yield action
        game.step(action)
