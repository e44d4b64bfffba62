"""The same as `uno train`."""

from uno_agents.cli import main

if __name__ == "__main__":
    main("train")
