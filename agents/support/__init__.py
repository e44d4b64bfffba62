"""What any command needs: the terminal, cores, storage, child processes and users' code."""
