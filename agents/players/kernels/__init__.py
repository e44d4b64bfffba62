"""Compiled loops that choose moves. They have their own folder, as any edit in it recompiles."""
