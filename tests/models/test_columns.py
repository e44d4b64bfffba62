"""A network reads only the features that can vary at its tables, and loses nothing by that."""

import numpy as np
import pytest
import torch

import uno_agents
from tests.players.play import CUSTOM, games_in_play
from tests.runs.helpers import tiny_run, write_model
from uno_agents.models import calls
from uno_agents.models.architecture import BUILT_IN, Architecture
from uno_agents.models.columns import feature_names, varying_columns
from uno_agents.models.finalize import sample_outputs
from uno_agents.models.layers import CPU
from uno_agents.models.memory import Memory
from uno_agents.models.move_scorer import features
from uno_agents.models.note_taker.features import declared
from uno_agents.models.weights import load_tensors, tensors_of
from uno_env import GameBatch, Rules, ScriptedPlayer

BARBIE = Rules.preset("barbie", players=4, target_score=100)
TABLES = {
    "classic": [Rules()],
    "three": [Rules(players=3, stacking="any", jump_in=True)],
    "match": [Rules(target_score=60, scoring="lowest")],
    "partners": [Rules(players=4, scoring="partners")],
    "barbie": [Rules.preset("barbie")],
    "swap": [Rules.preset("classic-swap")],
    "custom": [Rules(custom_cards=[*CUSTOM, [{"effect": "rotate-hands"}]])],
    "sevens": [Rules(seven_zero=True)],
    "small": [Rules.preset("small")],
    "mix": [Rules(), Rules(forced_play=True, two_player_reverse_skips=False)],
}


def features_in_play(tables):
    """The note-taker's rows of situations, moves and seats, which hold all the other networks'."""
    network, rng = Architecture("note-taker-1").build(), np.random.default_rng(0)
    games, memory = GameBatch(tables, 96, 0, events=True), Memory(network.state_size)
    rows, found = np.arange(len(games)), []
    for _ in range(120):
        compact, masks = games.observe(compact=True)
        states = memory.advance(network, games.context(rows))
        decisions = network.prepare_with_state(compact, masks, states, CPU)
        seats = network.critic_inputs(games, rows, compact, CPU)
        found.append((decisions.situations, decisions.moves, seats))
        casual, random = (
            ScriptedPlayer(n).act(*games.observe(), rng) for n in ("casual", "random")
        )
        games.step(np.where(rng.random(len(rows)) < 0.3, random, casual))
    return [torch.cat(each).double().numpy() for each in zip(*found, strict=True)]


@pytest.mark.parametrize("tables", TABLES.values(), ids=TABLES)
def test_a_feature_that_is_dropped_is_a_linear_function_of_those_that_are_read(tables):
    records = declared.SITUATION, declared.MOVE, declared.SEAT
    for record, rows in zip(records, features_in_play(tables), strict=True):
        read = np.c_[rows[:, varying_columns(record, tables)], np.ones(len(rows))]
        fitted = read @ np.linalg.lstsq(read.T @ read, read.T @ rows)[0]
        is_lost = np.abs(fitted - rows).max(0) > 1e-3
        assert not np.array(feature_names(record))[is_lost].tolist()


def test_classic_for_two_needs_six_in_ten_and_a_wide_mix_needs_all():
    records = features.SITUATION, features.MOVE, features.SEAT
    assert [len(varying_columns(each, [Rules()])) for each in records] == [125, 45, 43]
    mix = [table for tables in TABLES.values() for table in tables]
    assert [len(varying_columns(each, mix)) for each in records] == [214, 67, 72]


def narrow(name):
    network = Architecture(name).build(seed=1)
    network.adapt_to([Rules()], is_new=True)
    return network


@pytest.mark.parametrize("name", BUILT_IN)
def test_trained_weights_that_meet_other_tables_read_more_and_play_as_before(name):
    network = narrow(name)
    before, size = sample_outputs(network, [Rules(), BARBIE]), len(network.leaning)
    network.adapt_to([BARBIE], is_new=False)
    assert len(network.leaning) > size
    torch.testing.assert_close(sample_outputs(network, [Rules(), BARBIE]), before)
    size = len(network.leaning)
    network.adapt_to([Rules()], is_new=False)
    assert len(network.leaning) == size


@pytest.mark.parametrize("name", BUILT_IN)
def test_weights_bring_their_columns_along_when_they_are_loaded(name):
    whole, network = Architecture(name).build(), Architecture(name).build(seed=2)
    assert not any(key.endswith("_columns") for key in tensors_of(whole))
    for source in (narrow(name), whole):
        load_tensors(network, tensors_of(source))
        torch.testing.assert_close(*(sample_outputs(each, [BARBIE]) for each in (network, source)))


def test_a_narrow_network_has_the_same_logits_in_its_quick_policy():
    network = narrow("move-scorer-4")
    compact, masks = games_in_play([Rules(), BARBIE]).observe(compact=True)
    player = uno_agents.players.neural.NetworkPlayer(network)
    logits = calls.logits(network, calls.decisions_for(network, compact, masks, CPU))
    expected = logits.masked_fill(torch.from_numpy(masks == 0), -torch.inf).softmax(1).detach()
    np.testing.assert_allclose(player.probabilities(compact, masks), expected, atol=1e-5)


def test_a_run_narrows_a_new_network_and_fine_tuning_widens_it(tmp_path, quick_reports):
    first = tiny_run(tmp_path / "first").player.network
    assert len(first.critic.seat_columns.read) == 43
    second = tiny_run(tmp_path / "second", init=tmp_path / "first", players=3).player.network
    assert len(second.critic.seat_columns.read) > 43
    assert set(second.move_columns.read) > set(first.move_columns.read)


def test_the_default_critic_of_a_users_model_is_narrowed_too(tmp_path, quick_reports):
    run = tiny_run(tmp_path / "run", model=write_model(tmp_path / "mine.py"))
    assert len(run.player.network.critic.seat_columns.read) == 43


def test_a_partial_state_resizes_only_what_it_holds():
    network, whole = narrow("move-scorer-4"), Architecture("move-scorer-4").build().state_dict()
    network.load_state_dict({k: v for k, v in whole.items() if "critic" not in k}, strict=False)
    assert network.move.in_features == network.move_columns.size
    assert len(network.critic.seat_columns.read) == 43


def test_a_subclass_with_layers_of_its_own_still_trains():
    network = Architecture("move-scorer-4").build()
    torch.nn.utils.parametrizations.weight_norm(network.move)
    network.adapt_to([Rules()], is_new=True)
    assert len(network.move_columns.read) == network.move_columns.size
    assert all(each.isfinite().all() for each in sample_outputs(network, [Rules()]))


class Borrows(uno_agents.PPO):
    def setup(self):
        self.copy_weights(Architecture("move-scorer-4", {"width": 16}).build(), self.model)
        super().setup()


def test_an_algorithm_may_load_wider_weights_in_its_setup(tmp_path, quick_reports):
    columns = tiny_run(tmp_path / "run", algo=Borrows).player.network.move_columns
    assert len(columns.read) == columns.size
