"""The same as `uno evaluate`."""

from uno_agents.cli import main

if __name__ == "__main__":
    main("evaluate")
