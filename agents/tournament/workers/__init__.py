"""Where chunks of games are played: on this machine's cores, or on a Ray cluster."""
