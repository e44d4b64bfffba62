import numpy as np
import pytest

from benchmarks.rlcard_seat import NEAREST_RULES, SeatedPlayer, card_name
from uno_env import decode_observation
from uno_env.layout import FIELDS

rlcard = pytest.importorskip("rlcard")


class Recording:
    """Takes a random legal action, and keeps what it was shown and what it chose."""

    def __init__(self):
        self.asked = []

    def act(self, observations, masks, rng):
        (legal,) = masks[0].nonzero()
        action = rng.choice(legal)
        names = NEAREST_RULES.actions
        self.asked.append((observations[0], {names[each] for each in legal}, names[action]))
        return np.array([action])


def test_every_card_of_rlcards_has_a_name_of_ours():
    from rlcard.games.uno.utils import ACTION_LIST

    names = {card_name(action) for action in ACTION_LIST if action != "draw"}
    assert names == set(NEAREST_RULES.actions[:54])
    assert card_name("g-draw_2") == "green-draw-two"


@pytest.mark.slow
def test_our_game_follows_rlcards_and_the_players_choices_are_played():
    env, player = rlcard.make("uno", config={"seed": 0}), Recording()
    agent = SeatedPlayer(player, env, seed=0)
    lost_track = colors_named = with_history = 0
    for number in range(100):
        state, seat = env.reset()
        while not env.is_over():
            game, table = env.game.follower, env.game.round
            player.asked.clear()
            action, _ = agent.eval_step(state)
            assert action in state["raw_legal_actions"]
            if game is None:
                assert not table.played_cards
                lost_track += 1
            else:
                assert (game.to_move, game.phase) == (seat, "play")
                assert (game.top, game.color[0]) == (
                    card_name(table.target.str),
                    table.target.color,
                )
                assert game.hand_sizes == state["raw_obs"]["num_cards"]
                assert sorted(game.hand(seat)) == sorted(map(card_name, state["raw_obs"]["hand"]))
            if player.asked:
                (seen, offered, card), *color = player.asked
                assert sorted(decode_observation(seen).hand) == sorted(game.hand(seat))
                assert FIELDS["forced_play"].of(seen) == 1
                assert offered == set(map(card_name, state["raw_legal_actions"]))
                assert card == card_name(action)
                with_history += FIELDS["lacks_color"].of(seen).any()
                for _, _, named in color:
                    assert named.startswith(f"color:{action[0]}")
                    colors_named += 1
            if number % 5 == 0 and len(env.action_recorder) < 80:
                action = "draw"  # RLCard lets it pass, and the draw pile runs out
            state, seat = env.step(action, raw_action=True)
    assert lost_track > 0
    assert min(colors_named, with_history) > 100


def test_the_player_sees_nothing_of_hidden_cards():
    def first_observation(swaps_cards):
        env, player = rlcard.make("uno", config={"seed": 2}), Recording()
        agent = SeatedPlayer(player, env, seed=0)
        state, seat = env.reset()
        if swaps_cards:
            hand, deck = env.game.players[1 - seat].hand, env.game.dealer.deck
            hand[:7], deck[-7:] = deck[-7:], hand[:7]
            env.game.follower = env.game._position()
        agent.eval_step(state)
        return player.asked[0][0]

    assert np.array_equal(first_observation(False), first_observation(True))
