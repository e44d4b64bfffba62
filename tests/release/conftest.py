import warnings

import pytest


@pytest.fixture(autouse=True)
def allow_warnings():
    """A warning breaks no program, so a later release may add one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
