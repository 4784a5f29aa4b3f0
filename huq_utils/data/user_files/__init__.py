"""Users' own tables, in the forms that people save them in. Rows stream in and out."""

from huq_utils.data.user_files.cells import (
    as_flag,
    as_number,
    as_score,
    as_text,
    label_key,
    printable,
)
from huq_utils.data.user_files.reading import UserTable
from huq_utils.data.user_files.writing import check_writable, write_table

__all__ = [
    "UserTable",
    "as_flag",
    "as_number",
    "as_score",
    "as_text",
    "check_writable",
    "label_key",
    "printable",
    "write_table",
]
