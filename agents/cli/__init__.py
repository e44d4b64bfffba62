"""The `uno` command. Each subcommand is the function `command` in the module of its name."""

import importlib
import sys

import typer

from uno_env import UnoError, __version__

from ..terminal import printable

COMMANDS = ("train", "evaluate", "exploit", "play", "advise", "replay")
USERS_MISTAKE = 2
INTERRUPTED = 130


def main(only: str | None = None) -> None:
    """Run `uno`, or `only` one of its subcommands."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        help=f"uno-env {__version__}: train, rank, watch and play UNO agents.",
    )
    asked = [name for name in COMMANDS if name in sys.argv[1:2]]
    if only is None:
        app.callback()(lambda: None)  # keeps a lone subcommand a subcommand
    for name in [only] if only else asked or COMMANDS:
        app.command(name)(importlib.import_module(f".{name}", __name__).command)
    try:
        app()
    except (UnoError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(USERS_MISTAKE)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
