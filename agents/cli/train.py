"""`uno train`."""

from typing import Any

from ..runs.config import TrainConfig
from .runs import report_result, typed_command, with_flags


@with_flags(TrainConfig)
def command(**flags: Any) -> None:
    """Train an agent, by self-play unless an opponent is named."""
    config = TrainConfig.of(flags)

    from ..runs.train import start_or_resume

    report_result(start_or_resume(config, typed_command()))
