import random

import numpy as np
import pytest
import torch

from tests.runs.helpers import TINY, same, tiny_run, weights
from uno_agents import DQN, PPO, Algorithm
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("quick_reports")


def with_loss(make):
    def losses(self, batch):
        return PPO.losses(self, batch) | {"mine": make(batch)}

    return PPO, {"losses": losses}


class Wide(PPO.Settings):
    width: int = 3


FAULTS = {
    r"has no method choose\(": (Algorithm, {}),
    r"has no method learn\(": (Algorithm, {"choose": lambda _, seen: seen.masks.char().argmax(1)}),
    r"chose action 78 where only \[": (DQN, {"choose": lambda _, seen: [78] * len(seen)}),
    "chose action -1 where": (DQN, {"choose": lambda _, seen: [-1] * len(seen)}),
    r"returned torch.bool of shape \(8, 79\) from": (DQN, {"choose": lambda _, seen: seen.masks}),
    r"raised ZeroDivisionError.*test_driver.py, line": (DQN, {"setup": lambda _: 1 / 0}),
    "sets self.steps, which is the run's": (DQN, {"setup": lambda self: setattr(self, "steps", 0)}),
    r"no attribute 'agent'.*super\(\).setup": (PPO, {"setup": lambda _: None}),
    "gives self.model to no optimizer": (DQN, {"online_network": lambda self: self.copy_model()}),
    "played no move": (DQN, {"iterate": lambda _: None}),
    r"logs q with the shape \(": (DQN, {"learn": lambda self, new: self.log(q=torch.ones(2))}),
    "losses with no gradient": (DQN, {"q_loss": lambda *_: torch.tensor(1.0)}),
    "gave a NoneType as its losses": (PPO, {"losses": lambda *_: None}),
    r"shape \(8,\) as the loss 'mine'": with_loss(lambda batch: batch.policy.entropy()),
    "NaN or infinity in its loss 'mine'": with_loss(lambda batch: batch.log_probs.log().mean()),
    "raised AttributeError.*'logprobs'": with_loss(lambda batch: batch.logprobs),
    "Unknown way to act 'drawn'": (DQN, {"acts": "drawn"}),
    "Settings that subclass no others": (PPO, {"Settings": type("Settings", (), {})}),
    "a setting width, which is the model's": (PPO, {"Settings": Wide}),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_before_any_file_is_written(tmp_path, message):
    base, members = FAULTS[message]
    with pytest.raises(UnoError, match=f"^The algorithm Faulty.*{message}"):
        tiny_run(tmp_path / "run", algo=type("Faulty", (base,), members))
    assert not (tmp_path / "run").exists()


class Noisy(DQN):
    class Settings(DQN.Settings):
        noise: float = 0.1
        minibatch: int = 64

    def __init__(self):
        self.scale = self.settings.noise

    def choose(self, decisions):
        noise = torch.rand(79) + torch.tensor(np.random.rand(79)) * random.random()  # noqa: NPY002
        self.log(noise=self.settings.noise)
        return (decisions.logits_of(self.model) + self.scale * noise).argmax(1)


@pytest.mark.slow
def test_its_settings_are_tune_keys_and_its_noise_is_seeded(tmp_path):
    first, again, other = (
        tiny_run(tmp_path / name, 2, {"noise": noise}, algo=Noisy)
        for name, noise in {"first": "5", "again": 5, "other": 0}.items()
    )
    assert first.metrics[-1]["noise"] == 5
    assert same(weights(first.folder), weights(again.folder))
    assert not same(weights(first.folder), weights(other.folder))


@pytest.mark.parametrize(
    ("tune", "message"),
    [({"nois": 1}, "Did you mean 'noise'"), ({"minibatch": 0}, "minibatch must be .* from 8")],
)
def test_its_settings_are_checked(tmp_path, tune, message):
    with pytest.raises(UnoError, match=message):
        tiny_run(tmp_path / "run", tune=TINY | tune, algo=Noisy)
