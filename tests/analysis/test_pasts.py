from collections import Counter

import numpy as np
import pytest
import torch

from tests.records.games import EVERYTHING, played
from tests.runs.helpers import tiny_run
from uno_agents import load, win_rate
from uno_agents.analysis.local_response import LocalResponse
from uno_agents.analysis.move_values import appraise
from uno_agents.analysis.pasts import DealtPasts, Past
from uno_agents.analysis.search import SearchPlayer
from uno_agents.models.architecture import Architecture
from uno_agents.players.player import Player
from uno_env import Rules, determinize, layout
from uno_env.history import named_events
from uno_env.runner import PolicyRunner

TABLES = [
    Rules(hand_size=4, target_score=60),
    Rules.preset("classic-shuffle", players=3, hand_size=4, shuffle_hands=4),
    Rules(players=5, hand_size=3, seven_zero=True, draw_until_playable=True),
    Rules.resolve(EVERYTHING, hand_size=3),
]


class CountsItsCards:
    """Knows its hand from its events alone, and checks that against what it observes."""

    wants_context = True

    def __init__(self):
        self.seen, self.beginnings, self.casual = {}, Counter(), load("casual")

    def act(self, observations, masks, rng, context):
        for row, key in enumerate(context.keys.tolist()):
            seat, rules, hand = context.seats[row], context.tables[row], Counter()
            seen = self.seen.setdefault(key, [])
            seen += named_events(context.new_events[row], seat, rules)
            for event in seen:
                if event.seat != seat:
                    assert event.kind not in ("keep", "wait")
                    assert not event.cards or event.kind not in ("deal", "draw", "penalty", "hand")
                elif event.kind in ("deal", "hand"):
                    assert list(event.cards) == sorted(event.cards, key=rules.card_id)
                    hand = Counter(event.cards)
                elif event.kind in ("draw", "penalty"):
                    hand.update(event.cards)
                elif event.kind in ("play", "jump", "stack", "discard"):
                    assert Counter(event.cards) <= hand
                    hand -= Counter(event.cards)
                elif event.kind == "show":
                    assert Counter(event.cards) == hand
            held = layout.FIELDS["hand"].of(observations[row])
            assert hand == Counter(dict(zip(rules.actions, held, strict=False)))
            self.beginnings[seen[0].kind] += 1
        assert seen == context.history(row)
        return self.casual.act(observations, masks, rng)

    def forget(self, keys):
        for key in keys.tolist():
            del self.seen[key]


@pytest.mark.slow
@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_local_response_tells_its_target_a_whole_history_that_fits_its_hand(rules):
    rules, target = Rules.resolve(rules, max_turns=30), CountsItsCards()
    local = LocalResponse(load("champion"), Player(target, "target"), rules)
    local.deals = 2
    win_rate(local, load("random"), rules, games=1)
    assert set(target.beginnings) == {"round"}
    assert not target.seen


@pytest.mark.slow
@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_search_and_a_coach_bring_their_memory_into_playouts(rules):
    rules = Rules.resolve(rules, max_turns=12, target_score=None)
    searcher, coach = CountsItsCards(), CountsItsCards()
    win_rate(SearchPlayer(searcher, rules, 2), load("random"), rules, games=1)
    for game in played(rules, 1).positions():
        if game.phase != "over":
            appraise(Player(coach), [game], 2)
    assert set(searcher.beginnings) == set(coach.beginnings) == {"round"}


def test_a_coach_with_a_memory_weighs_a_bluff_with_the_attackers_history():
    rules, coach = Rules(hand_size=15, max_turns=20), CountsItsCards()
    for seed in range(6):
        for game in played(rules, seed).positions():
            if game.phase == "challenge":
                assert 0 <= appraise(Player(coach), [game], 2)[0].bluff <= 1
    assert set(coach.beginnings) == {"round"}


@pytest.mark.slow
def test_a_recurrent_network_is_told_a_past_as_if_it_had_read_it_whole(tmp_path, quick_reports):
    tiny_run(tmp_path / "run", model=Architecture.of("recurrent"))
    rules, player, rng = TABLES[0], load(tmp_path / "run"), np.random.default_rng(0)
    *_, game = (each.copy() for each in played(rules, 3).positions() if each.phase == "play")
    past, states = Past(game.history(game.to_move), game.to_move, rules, rng), []
    seen = [np.tile(each, (3, 1)) for each in game.observe(game.to_move)]
    sharing, reading = Player(player), Player(player)
    assert sharing.share_past
    reading.share_past = None
    for each in (sharing, reading):
        dealt = determinize(rules, *seen, 0, events=True)
        pasts = DealtPasts([past], np.zeros(3, int), dealt, np.random.default_rng(0))
        context = PolicyRunner(each, dealt, pasts.history_for(each)).context(np.arange(3))
        with torch.no_grad():
            states.append(player.memory.advance(player.network, context))
    assert states[0].any()
    assert states[0] == pytest.approx(states[1], abs=1e-5)


def test_champion_2_has_the_same_notes_in_a_determinized_game_as_in_the_real_one():
    rules, player, rng = TABLES[0], load("champion-2"), np.random.default_rng(0)
    games = [
        game.copy()
        for game in played(rules, 3).positions()
        if game.phase == "play" and min(game.hand_sizes) > 2
        if game.legal_actions()[0][-1].isdigit()
    ]
    assert games[-1].rounds > 0
    for game in games[::3]:
        seen = [np.tile(each, (3, 1)) for each in game.observe(game.to_move)]
        dealt = determinize(rules, *seen, 0, events=True, skip_forced=False)
        past = Past(game.history(game.to_move), game.to_move, rules, rng)
        pasts = DealtPasts([past], np.zeros(3, int), dealt, rng)
        dealt.step([rules.action_id(move := game.legal_actions()[0])] * 3)
        game.step(move)
        adapted = Player(player)
        context = PolicyRunner(adapted, dealt, pasts.history_for(adapted)).context(np.arange(3))
        notes, true = (player.memory.advance(player.network, c) for c in (context, game.context()))
        assert np.array_equal(notes, true.repeat(3, 0))
