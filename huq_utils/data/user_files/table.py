"""The released path of ``reading``."""

from huq_utils.data.user_files.reading import MAX_COLUMNS, UserTable

__all__ = ["MAX_COLUMNS", "UserTable"]
