"""The commands from files to files. Their argument parsing is in ``huq_utils.cli``."""
