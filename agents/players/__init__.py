"""Everything that can sit at a table. `loader.load` turns a spec into a player."""
