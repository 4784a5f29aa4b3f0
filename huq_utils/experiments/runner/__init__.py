"""Making records: one run, a grid of them, Slurm, and the search for training settings."""
