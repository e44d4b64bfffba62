"""What a run of our PPO starts from: its settings, its architecture and its first weights."""

import dataclasses
from typing import NamedTuple

from uno_env import UnoError

from ..models.architecture import MOVE_SCORER, NOTE_TAKER, TRAINED_BY_DEFAULT, Architecture
from ..models.model import Model
from ..models.move_scorer.critic import AllHandsCritic
from ..models.note_taker.network import NoteTaker
from ..players.loader import as_player, spec_or_note
from ..players.neural import NetworkPlayer
from .plan import RunPlan
from .ranks import Ranks
from .settings import BARE_OPTIONS, FINE_TUNING, MODEL_PREFIX, PPOSettings, split_options, tuned
from .state import State


class Start(NamedTuple):
    plan: RunPlan  # with every default filled in
    settings: PPOSettings
    architecture: Architecture
    network: Model


def starting_point(plan: RunPlan, ranks: Ranks, is_resumed: bool) -> Start:
    architecture, weights = plan.model or Architecture(TRAINED_BY_DEFAULT), None
    if plan.init is not None and not is_resumed:
        initial, weights = _initial(plan, ranks)
        architecture = dataclasses.replace(plan.model or initial, options=initial.options)
    changes, options = split_options(plan.settings)
    architecture = architecture.trusted(plan.trust_code).with_options(options)
    bare = (
        BARE_OPTIONS if architecture.name in (MOVE_SCORER, TRAINED_BY_DEFAULT, NOTE_TAKER) else ()
    )
    named = {
        key if key in bare else MODEL_PREFIX + key: value
        for key, value in architecture.options.items()
    }

    network = architecture.build(plan.seed)
    usual = PPOSettings(**FINE_TUNING) if weights else PPOSettings()
    if not _has_our_critic(network):
        usual = dataclasses.replace(usual, afterstates=0)
    settings = tuned(usual, changes, tuple(named))
    if len(plan.tables) > settings.minibatch:
        raise UnoError(f"minibatch must be at least {len(plan.tables)}, the size of the mix.")

    if weights:
        try:
            network.load_state_dict(weights)
        except RuntimeError:
            raise UnoError(
                "--init keeps the shape of its weights. Leave out --model, and settings such as "
                "width and depth."
            ) from None
    filled = dataclasses.replace(
        plan, settings=named | dataclasses.asdict(settings), model=architecture
    )
    return Start(filled, settings, architecture, network)


def _has_our_critic(network: Model) -> bool:
    """Another may be costly to run for every move, or read more of a batch than copies have."""
    is_ours = isinstance(network.critic, AllHandsCritic)
    return is_ours and type(network).critic_inputs in (Model.critic_inputs, NoteTaker.critic_inputs)


def _initial(plan: RunPlan, ranks: Ranks) -> tuple[Architecture, State]:
    def read() -> tuple[Architecture, State]:
        assert plan.init is not None
        player = as_player(plan.init, plan.tables[0], plan.trust_code)
        if not isinstance(player, NetworkPlayer) or player.architecture is None:
            raise UnoError(
                "--init takes champion, champion-2, or a run or checkpoint of --algo ppo, "
                f"not {spec_or_note(plan.init)}."
            )
        return player.architecture, player.network.state_dict()

    def read_to_send() -> tuple[Architecture, State]:
        architecture, weights = read()
        return dataclasses.replace(architecture, given=None), weights

    # Every rank has an object, but only the leader need have a file.
    is_sent = ranks.count > 1 and not isinstance(plan.init, NetworkPlayer)
    return ranks.from_leader(read_to_send) if is_sent else read()
