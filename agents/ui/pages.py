"""Filling the templates that the table and the replay share."""

import functools
from pathlib import Path
from typing import Any

import jinja2

from uno_env.render import theme
from uno_env.text.words import QUESTIONS


def render(template: str, **values: Any) -> str:
    """Fill a template, and return one page that holds its own styles, scripts and pictures."""
    shapes = {name: look.shape for name, look in theme.LOOKS.items()}
    page = _templates().get_template(template)
    return page.render(theme=theme, shapes=shapes, questions=QUESTIONS, **values)


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
