"""The package's messages, as the user of a command should read them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RENAMED = {"texts": "text", "scores": "score", "weights": "weight", "predicted_class": "class"}
_RENAMED["train_only"] = "also"
_ARGUMENT = re.compile(r"`([a-z_]+)=(?:True|'([^'`]*)'|([^`\s]*))`")


def with_flags(message: str) -> str:
    """A message names Python's arguments, and here they become the command line's options.

    >>> with_flags("Give `weights=`, `each_group=True` or `higher_is='harmless'`.")
    'Give --weight, --each-group or --higher-is harmless.'
    """

    def flag(found: re.Match[str]) -> str:
        name = _RENAMED.get(found[1], found[1]).replace("_", "-")
        return f"--{name} {found[2] or found[3] or ''}".rstrip()

    return _ARGUMENT.sub(flag, message)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Warnings are shown as ever, and also kept: a report's reader has not seen the terminal."""
    noted: list[str] = []
    show = warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if category is UserWarning:
            noted.append(with_flags(str(message)))
        show(message, category, *args, **kwargs)

    with warnings.catch_warnings():
        warnings.showwarning = note
        yield noted
