"""`python -m benchmarks [NAME ...]`: run suites, and print their tables as Markdown."""

import argparse
import contextlib
import importlib
import platform
import re
import sys
from importlib import metadata
from pathlib import Path

from uno_agents.support.cores import usable_cores
from uno_env import UnoError
from uno_env.support.errors import choose

from . import harness

# Each is a module with `run(quick) -> Iterator[Table]`.
SHORT_SUITES = ("engine", "vector_env")
SUITES = (
    *SHORT_SUITES,
    "first_start",
    "frameworks",
    "tournament",
    "coverage",
    "seed_coverage",
    "method_coverage",
    "loss_coverage",
    "training",
    "long_run",
    "gpu",
    "tables",
    "stock",
    "own_model",
    "stability",
    "memory",
    "ablation",
    "algorithms",
    "algorithm_tables",
    "equilibria",
    "fine_tuning",
    "rlcard_baselines",
    "strength",
    "calibration",
    "search",
    "review",
    "advice",
    "anchors",
    "reference",
    "published",
    "positions",
    "datasets",
    "habits",
    "exact",
    "probes",
    "partners",
)
PACKAGES = ("uno-env", "numba", "numpy", "torch", "rlcard", "open_spiel", "pettingzoo")


def machine() -> str:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return (
        f"{processor}, {usable_cores()} usable cores, {platform.system()}; {', '.join(versions)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure uno-env.")
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"any of {', '.join(SUITES)} (default: {' '.join(SHORT_SUITES)})",
    )
    parser.add_argument("--quick", action="store_true", help="only check that the suites run")
    parser.add_argument(
        "--cpu-time", action="store_true", help="time by the processor, on a machine that is busy"
    )
    arguments = parser.parse_args()
    if arguments.cpu_time:
        harness.use_cpu_time()
    try:
        names = [choose("suite", name, SUITES) for name in arguments.names or SHORT_SUITES]
        print(machine(), "Figures are medians, with the lowest and highest round.")
        if arguments.quick:
            print("This is a quick run: its figures are too rough to report.")
        for name in names:
            print(f"Measuring {name} ...", file=sys.stderr)
            for table in importlib.import_module(f".{name}", __package__).run(arguments.quick):
                print(f"\n{table}", flush=True)
    except UnoError as error:
        parser.exit(2, f"Error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)


if __name__ == "__main__":
    main()
