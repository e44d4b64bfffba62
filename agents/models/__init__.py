"""Networks and their checkpoints. Each architecture has a folder, with its own frozen features."""
