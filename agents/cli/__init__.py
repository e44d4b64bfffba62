"""The `uno` command. Each subcommand is the function `command` in the module of its name."""

import importlib
import io
import sys

import typer

from uno_env import UnoError, __version__

from ..players.faults import PlayerError
from ..support.processes import stop_requests_as_interrupts
from ..support.terminal import notify

COMMANDS = (
    "train",
    "evaluate",
    "benchmark",
    "exploit",
    "solve",
    "dataset",
    "positions",
    "play",
    "advise",
    "replay",
)
PLAYER_FAILED = NOT_SAVED = 1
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
    # Only the module of the subcommand that is asked for is imported, to start sooner.
    asked = [name for name in COMMANDS if name in sys.argv[1:2]]
    if only is None:
        app.callback()(lambda: None)  # keeps a lone subcommand a subcommand
    for name in [only] if only else asked or COMMANDS:
        app.command(name)(importlib.import_module(f".{name}", __name__).command)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for a label that its encoding lacks
    try:
        with stop_requests_as_interrupts():
            app()
    except (UnoError, OSError) as error:
        notify("\n".join([f"Error: {error}", *getattr(error, "__notes__", ())]))
        sys.exit(PLAYER_FAILED if isinstance(error, PlayerError) else USERS_MISTAKE)
    except ModuleNotFoundError as error:
        notify(f"Error: This needs {error.name}. Install uno-env with all of its dependencies.")
        sys.exit(USERS_MISTAKE)
    except MemoryError as error:
        notify(f"Error: There is too little memory. Free some, or ask for less at once. {error}")
        sys.exit(USERS_MISTAKE)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
