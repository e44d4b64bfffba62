"""Setting up positions in few words. Cards are written as people type them: `r5 b+2 wild`."""

import random

from tests.referee import mixes
from uno_env import Game, Rules, decode_observation


def position(*hands, top="r5", pile="", under="", rules="classic", seed=0, **settings):
    """A game with a seat for each hand, in which seat 0 is to move."""
    return Game.from_position(
        rules,
        [hand.split() for hand in hands],
        top,
        draw_pile=pile.split(),
        discard_pile=under.split(),
        players=len(hands),
        seed=seed,
        **settings,
    )


def custom(effects, *hands, **settings):
    """A position with `effects` written on the card `custom1`."""
    return position(*hands, custom_cards=[effects], **settings)


def all_cards_but(cards, rules="classic"):
    rules = Rules.resolve(rules)
    counts = list(rules.deck)
    for card in cards.split():
        counts[rules.card_id(card)] -= 1
    return " ".join(rules.actions[card] for card, n in enumerate(counts) for _ in range(n))


def play(game, actions):
    for action in actions.split():
        game.step(action)
    return game


def names(game, actions):
    """Full names, in the order of `Game.hand` and `Game.legal_actions`."""
    return [game.rules.actions[id] for id in sorted(map(game.rules.action_id, actions.split()))]


def holds(game, seat, cards):
    return game.hand(seat) == names(game, cards)


def offers(game, actions):
    return game.legal_actions() == names(game, actions)


def decision(game):
    return game.to_move, game.phase


def view(game, seat):
    return decode_observation(game.observe(seat)[0], game.rules)


def seen_by(game, seat):
    """The seat's observation and mask, in a form that `==` compares."""
    return tuple(array.tobytes() for array in game.observe(seat))


def told_to(game, seat):
    """That, and all that the seat is told in events and in words."""
    events = game.events(seat).tobytes(), game.history(seat), game.information_state(seat)
    return *seen_by(game, seat), *events, game.describe(seat)


def everything(game):
    return game._records.tobytes()


def sampled_positions(games, every=1):
    """Positions from random tables, each with the action taken there. Copy one to keep it."""
    for number in range(games):
        rng = random.Random(number)
        game = Game(mixes.random_rules(rng), number)
        for action in mixes.random_playthrough(rng, game):
            if rng.random() * every < 1:
                yield game, action
