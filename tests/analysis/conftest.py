from tests.ui.conftest import uno  # noqa: F401
