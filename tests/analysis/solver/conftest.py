"""The solver uses the general `uno` fixture, which the folder above replaces."""

from tests.conftest import uno  # noqa: F401
