from .frames import may_show as may_pause  # noqa: F401
