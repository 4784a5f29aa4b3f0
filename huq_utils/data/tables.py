"""The released path of ``publisher_files``."""

from huq_utils.data.publisher_files import (
    blank_as_missing,
    class_labels,
    rater_flags,
    read_table,
    require,
    translate,
    unique_ids,
    whole_numbers,
)

__all__ = [
    "blank_as_missing",
    "class_labels",
    "rater_flags",
    "read_table",
    "require",
    "translate",
    "unique_ids",
    "whole_numbers",
]
