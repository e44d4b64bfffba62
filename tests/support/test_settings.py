from typing import Literal

import pytest
from pydantic import Field, model_validator

from uno_agents.support.settings import Settings, setting
from uno_env import UnoError


class Mine(Settings):
    batch_size: int = setting(64, 1, 10**6, "decisions in one update")
    rate: float = setting(0.1, 0, 1, "the learning rate")
    schedule: Literal["linear", "constant"] = "linear"
    temperature: float = Field(default=1.0, gt=0)

    @model_validator(mode="after")
    def _check_rate(self):
        if self.schedule == "constant" and self.rate == 1:
            raise ValueError("A constant rate must be below 1.")
        return self


def test_values_are_taken_as_people_type_them():
    changed = Mine(rate="1e-3").changed({"Batch-Size": "10,000", "schedule": "CONSTANT"})
    assert changed == Mine(batch_size=10_000, rate=0.001, schedule="constant")
    assert type(Mine(batch_size=1e6).batch_size) is int


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"batch_sise": 1}, "Unknown setting 'batch_sise'. Did you mean 'batch_size'?"),
        ({"widht": 1}, "Unknown setting 'widht'. Did you mean 'width'?"),
        ({"batch_size": 2.5}, "batch_size must be a whole number from 1 to 1,000,000, not 2.5."),
        ({"rate": True}, "rate must be a number from 0 to 1, not True."),
        ({"rate": "nan"}, "rate must be a number from 0 to 1, not 'nan'."),
        ({"rate": None}, "rate must be a number from 0 to 1, not None."),
        ({"schedule": "liner"}, "Unknown schedule 'liner'. Did you mean 'linear'?"),
        ({"temperature": 0}, "temperature cannot be 0. Input should be greater than 0."),
        ({"schedule": "constant", "rate": 1}, "A constant rate must be below 1."),
    ],
)
def test_a_bad_value_gets_one_message(changes, message):
    with pytest.raises(UnoError) as raised:
        Mine.of_changes(changes, others=["width"])
    assert str(raised.value) == message
