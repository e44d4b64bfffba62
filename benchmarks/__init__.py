"""Speed and strength, measured beside the peers. Run `python -m benchmarks --help`."""
