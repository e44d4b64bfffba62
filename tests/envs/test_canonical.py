"""The canonical view renames colors, numbers and seats, and changes nothing else."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo import test as pettingzoo_test

import uno_agents
import uno_env
from tests.engine.positions import position
from tests.envs.learning import ID, FirstLegal, make
from tests.players.play import TABLES, games_in_play
from uno_env import CANONICAL_FIELDS, CanonicalPlayer, Game, IllegalActionError, Rules, UnoError
from uno_env.actions import ACTION_COUNT, DRAW
from uno_env.envs.canonical import canonical_view

CANONICAL_ID = "uno_env/UnoCanonical-v0"


def view_of(game):
    return canonical_view(*uno_env.GameBatch.from_games([game]).observe(compact=True))


def numbers(game, name):
    field = CANONICAL_FIELDS[name]
    return np.rint(field.of(view_of(game).observations[0]) / field.unit).astype(int).tolist()


def legal_names(game):
    view = view_of(game)
    return {
        int(action): game.rules.actions[view.action_ids[0, action]]
        for action in np.flatnonzero(view.masks[0])
    }


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_every_legal_move_has_exactly_one_id_and_no_other_is_legal(rules):
    compact, masks = games_in_play(rules, 500).observe(compact=True)
    view = canonical_view(compact, masks)
    assert (np.sort(view.action_ids) == np.arange(ACTION_COUNT)).all()
    assert (np.take_along_axis(masks, view.action_ids, 1) == view.masks).all()
    assert ((view.observations >= 0) & (view.observations <= CANONICAL_FIELDS.highs)).all()


def test_arrays_that_are_not_contiguous_give_the_same_view():
    seen = games_in_play(TABLES, 40).observe(compact=True)
    assert data_equivalence(canonical_view(*map(np.asfortranarray, seen)), canonical_view(*seen))


def test_every_field_is_written_at_some_table():
    rules = Rules(
        players=4, wild_draw_four="free", draw_until_playable=True, forced_play=True,
        finish_on_number=True, scoring="lowest", target_score=100,
    )  # fmt: skip
    view = canonical_view(*games_in_play([*TABLES, rules], 1000).observe(compact=True))
    assert [
        name for name, field in CANONICAL_FIELDS.items() if not field.of(view.observations).any()
    ] == []


def test_colors_go_current_first_then_most_held_and_the_top_cards_number_comes_last():
    game = position("g2 g7 b7 b5 bs r5 wild", "y1", top="g5")
    assert numbers(game, "held_colors") == [2, 3, 1, 0]
    assert legal_names(game) == {
        0: "green-7", 1: "green-2", 13 + 9: "blue-5", 26 + 9: "red-5", 52: "wild", 60: "draw",
    }  # fmt: skip
    assert numbers(game, "top").index(1) == 9


def test_while_a_color_is_named_the_most_held_comes_first():
    game = position("wild g1 b1 b2 y1 y2 y3", "y1")
    game.step("wild")
    assert list(legal_names(game).values()) == [
        f"color:{color}" for color in ("yellow", "blue", "green", "red")
    ]
    assert numbers(game, "previous_color") == [0, 0, 0, 1]


def test_seven_and_zero_keep_their_places_only_where_they_have_effects():
    assert legal_names(position("r7 r0 r3", "y1", seven_zero=True)) == {
        0: "red-0", 1: "red-3", 7: "red-7", 60: "draw",
    }  # fmt: skip
    assert list(legal_names(position("r7 r0 r3", "y1"))) == [0, 1, 2, 60]


def test_a_match_shows_what_each_number_scores():
    assert numbers(position("r2 r8", "y1"), "face_values") == [0] * 10
    values = numbers(position("r2 r8", "y1", target_score=100), "face_values")
    assert (values[:2], values[9]) == ([8, 2], 5)


def test_seats_and_targets_follow_the_direction_of_play():
    game = position("swap r1", "y1 y2", "g1 g2 g3", "b1", rules="classic-swap", direction=-1)
    assert numbers(game, "hand_sizes")[:4] == [2, 1, 3, 2]
    game.step("swap"), game.step("color:red")
    assert list(legal_names(game).values()) == ["target:3", "target:2", "target:1"]


def test_each_neighbor_has_the_row_of_its_place_in_turn():
    game = position("+4 r1 b1 b2", "y1", "g1 g2", direction=-1, pile="y2 y3 y4 y5")
    for action in ("+4", "color:blue", "challenge"):
        game.step(action)
    assert game.to_move == 2  # the bluffer is the seat before it
    known, named = numbers(game, "known_colors"), numbers(game, "named_colors")
    assert (known[0], named[0]) == ([0] * 4, [0] * 4)
    assert (known[1][0], sum(known[1]), named[1]) == (2, 3, [1, 0, 0, 0])


@pytest.mark.parametrize("players", [2, 4])
def test_a_game_with_its_colors_and_numbers_renamed_looks_the_same(players):
    rules, rng = Rules(players=players, max_turns=30), np.random.default_rng(0)
    deck = np.repeat(np.arange(len(rules.deck)), rules.deck)
    decisions = differing = 0
    for _ in range(40):
        ranks = [0, *rng.permutation(np.arange(1, 10)), 10, 11, 12]  # the deck has fewer zeros
        colors, renamed = rng.permutation(4), np.arange(ACTION_COUNT)
        renamed[:52], renamed[62:66] = (13 * colors[:, None] + ranks).ravel(), 62 + colors
        cards = rng.permutation(deck)
        if cards[7 * players] == 53:  # an opening Wild Draw Four is shuffled back
            continue
        game, twin = (
            Game.from_deck(rules, [rules.actions[card] for card in each], 0)
            for each in (cards, renamed[cards])
        )
        while game.phase != "over" and game.draw_pile_size > 6:
            views = view_of(game), view_of(twin)
            decisions += 1
            differing += not data_equivalence(views[0][:2], views[1][:2], exact=True)
            action = rng.choice(np.flatnonzero(game.observe(game.to_move)[1]))
            game.step(action), twin.step(renamed[action])
    assert decisions > 1000
    assert differing == 0


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_pettingzoo_and_gymnasium_play_what_a_canonical_player_plays(rules):
    rules = Rules.resolve(rules, max_turns=60)
    player, rng = CanonicalPlayer(FirstLegal()), np.random.default_rng(0)
    game = Game(rules, 3)
    aec = uno_env.env(rules, view="canonical")
    single = make(rules=rules, view="canonical", opponents=player, seat=game.to_move)
    aec.reset(3)
    observation, info = single.reset(options={"game": game})
    while game.phase != "over":
        seen = aec.last()[0]
        assert aec.observation_space("player_0").contains(seen)
        if game.to_move == info["seat"]:
            assert np.array_equal(observation, seen["observation"])
            assert np.array_equal(info["action_mask"], seen["action_mask"])
            observation, *_, info = single.step(info["action_mask"].argmax())
        aec.step(seen["action_mask"].argmax())
        game.step(player.act(*(part[None] for part in game.observe(game.to_move)), rng)[0])
    for ended in (aec.game, single.game):
        assert np.array_equal(ended.observe(0)[0], game.observe(0)[0])


@pytest.mark.filterwarnings("ignore:Games are being forfeited")
@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_vector_environment_shows_the_view_of_its_raw_twin_even_after_a_forfeit(rules):
    raw, canonical = (
        gymnasium.make_vec(ID, 16, rules=rules, view=view) for view in ("raw", "canonical")
    )
    rng, forfeits = np.random.default_rng(0), 0
    (observations, infos), (shown, shown_infos) = raw.reset(seed=0), canonical.reset(seed=0)
    for _ in range(60):
        view = uno_env.to_canonical(observations, infos["action_mask"])
        assert np.array_equal(shown, view.observations)
        assert np.array_equal(shown_infos["action_mask"], view.masks)
        actions = np.where(rng.random(16) < 0.02, view.masks.argmin(1), view.masks.argmax(1))
        observations, *_, infos = raw.step(view.action_ids[np.arange(16), actions])
        shown, *_, shown_infos = canonical.step(actions)
        forfeits += canonical.last_step.forfeited.sum()
    assert forfeits > 0


def test_a_name_means_the_same_card_in_every_view():
    game = position("b7 g5 g1", "y1 y2", top="g7")
    aec, single = uno_env.env(view="canonical"), make(view="canonical", opponents=FirstLegal())
    for env in (aec, single):
        env.reset(options={"game": game})
        env.step("blue-7")
        assert env.game.hand(0) == ["green-1", "green-5"]


@pytest.mark.parametrize("action", [5, -1, ACTION_COUNT + DRAW, True, None, 1.0])
def test_a_bad_action_is_refused_as_in_the_raw_view(action):
    for env in (uno_env.env(view="canonical"), make(view="canonical", on_illegal="raise")):
        env.reset(options={"game": position("r1 r2", "y1")})
        with pytest.raises(IllegalActionError):
            env.step(action)


def test_the_registered_environment_has_the_defaults_that_learn():
    settings = {"view": "canonical", "reward": "shaped", "skip_forced": True}
    envs = gymnasium.make_vec(CANONICAL_ID, 8), gymnasium.make_vec(ID, 8, **settings)
    vec_env = uno_agents.sb3_vec_env(num_envs=8, seed=0, **settings)
    assert data_equivalence(*(each.reset(seed=0) for each in envs), exact=True)
    assert vec_env.reset().shape == (8, CANONICAL_FIELDS.size)
    for _ in range(3):
        actions = envs[0].action_masks().argmax(axis=1)
        first, second = (each.step(actions) for each in envs)
        assert data_equivalence(first, second, exact=True)
        assert data_equivalence(vec_env.step(actions)[:2], (first[0], first[1].astype("f4")))
    assert gymnasium.make(CANONICAL_ID, view="raw").observation_space == make().observation_space


@pytest.mark.filterwarnings("error")
def test_gymnasiums_check_passes():
    check_env(gymnasium.make(CANONICAL_ID, players=3).unwrapped)


@pytest.mark.filterwarnings("ignore")
def test_pettingzoos_check_passes():
    pettingzoo_test.api_test(uno_env.env(players=3, view="canonical", reward="shaped"), 100)


def test_misuse_is_refused_with_its_cause():
    observations, masks = uno_env.GameBatch(games=2, seed=0).observe()
    with pytest.raises(UnoError, match="Did you mean 'canonical'"):
        make(view="canonicle")
    with pytest.raises(UnoError, match="an object with act"):
        CanonicalPlayer(FirstLegal)
    with pytest.raises(UnoError, match="before any normalization"):
        CanonicalPlayer(FirstLegal()).act(observations - 1, masks, None)
