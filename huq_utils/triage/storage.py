"""The folder of a saved classifier: written whole or not at all, and checked when it is read.

A save into an existing folder takes effect in one step, when the new files appear there as the
subfolder ``_INCOMING``. They are then moved up, the manifest last. A reader looks in the subfolder
first, so a save that was killed on the way loses nothing, and the next save finishes its moves.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save_file

from huq_utils.files import keep_permissions, locked, require_writable, scratch_beside

FORMAT_VERSION = 4
MANIFEST, ARRAYS, REPORT = "classifier.json", "arrays.safetensors", "report.html"
_NETWORK = ("network.json", "tokenizer.json", "weights.safetensors", "network.onnx")
OWN_FILES = (ARRAYS, *_NETWORK, REPORT, MANIFEST)
_LOCK, _INCOMING = ".lock", ".huq-incoming"


class SavedClassifierError(ValueError):
    """A folder is not a saved classifier that this version can read."""


class Contents(NamedTuple):
    """The manifest's ``facts``, the arrays by table and column, and the verified ``files``."""

    facts: dict[str, Any]
    tables: dict[str, dict[str, np.ndarray]]
    files: dict[str, bytes]


def is_saved(folder: Path | str) -> bool:
    return any(Path(folder, name).exists() for name in (MANIFEST, ARRAYS, _INCOMING))


def read(folder: Path) -> Contents:
    """Raises ``SavedClassifierError``. A fault that the checksums do not show is no damage."""
    while True:
        facts = _read_manifest(folder)
        files = {n: _read(folder, n) for n in OWN_FILES if n in facts["files"] and n != REPORT}
        broken = [name for name in files if _file_digest(name, files[name]) != facts["files"][name]]
        if not broken:
            break
        if facts == _read_manifest(folder):  # or else another save came between
            raise _damaged(folder, f"{broken[0]} was changed, cut short or removed")
    tables: dict[str, dict[str, np.ndarray]] = {}
    for key, values in load(files.pop(ARRAYS)).items():
        table, name = key.split("/")
        tables.setdefault(table, {})[name] = values
    return Contents(facts, tables, files)


def check_destination(folder: Path, new: Iterable[str], *, force: bool) -> None:
    """Raise ``OSError`` unless saving there can work, and loses nothing that ``force`` may not."""
    require_writable(folder / MANIFEST if folder.is_dir() else folder)
    # Another save may be halfway through the folder. A folder of the user's gets no lock file.
    with locked(folder / _LOCK) if (folder / _LOCK).is_file() else nullcontext():
        _finish_save(folder)
        _require_replaceable(folder, new, force=force)


def write(
    folder: Path,
    save: Callable[[Path], tuple[dict[str, Any], dict[str, Any]]],
    facts: dict[str, Any],
    report: str | None,
    *,
    force: bool,
) -> None:
    """``save`` puts its own files in a scratch folder, and returns more facts and the tables."""
    check_destination(folder := folder.resolve(), [ARRAYS], force=force)
    closed_parent = folder.exists() and (folder.is_mount() or not os.access(folder.parent, os.W_OK))
    with scratch_beside(folder / MANIFEST if closed_parent else folder) as scratch:
        scratch.mkdir()
        try:
            more, tables = save(scratch)
            arrays = {
                f"{table}/{name}": np.ascontiguousarray(values)
                for table, columns in tables.items()
                for name, values in columns.items()
            }
            save_file(arrays, scratch / ARRAYS)
        except SafetensorError as error:
            # A full disk is no OSError there, and only the message has the system's number.
            if found := re.search(r"os error (\d+)|code: (\d+)", str(error)):
                number = int(found[1] or found[2])
                raise OSError(number, os.strerror(number), str(folder)) from error
            raise OSError(f"{folder} could not be written: {error}") from error
        if report is not None:
            (scratch / REPORT).write_text(report, encoding="utf-8")
        digests = {p.name: _file_digest(p.name, p.read_bytes()) for p in scratch.iterdir()}
        content = facts | more | {"files": digests}
        manifest = {"format_version": FORMAT_VERSION, "sha256": _digest(content)} | content
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        for path in scratch.iterdir():
            shutil.copymode(scratch / MANIFEST, path)  # safetensors makes its files private
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if not folder.exists():
            with suppress(OSError):  # another save may have made the folder just now
                scratch.rename(folder)
                return
        # The folder itself stays, with its permissions, the user's own files, and any shell in it.
        with locked(folder / _LOCK):
            _finish_save(folder)
            _require_replaceable(folder, digests, force=force)
            for path in scratch.iterdir():
                old = folder / path.name
                keep_permissions(old if old.exists() else folder / MANIFEST, path)
            keep_permissions(folder, scratch)
            scratch.rename(folder / _INCOMING)
            _finish_save(folder)


def _finish_save(folder: Path) -> None:
    if (incoming := folder / _INCOMING).joinpath(MANIFEST).exists():
        new, old = _own_files(_read_manifest(folder)), set()
        with suppress(FileNotFoundError):
            old = _own_files(json.loads((folder / MANIFEST).read_bytes()))
        for name in OWN_FILES:
            if (incoming / name).exists():
                (incoming / name).replace(folder / name)
            elif name in old - new:
                (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        incoming.rmdir()


def _require_replaceable(folder: Path, new: Iterable[str], *, force: bool) -> None:
    """Only the files that a valid classifier there lists as its own may be in the way."""
    others = [path for path in folder.glob("*") if path.suffix != ".partial" and path.name != _LOCK]
    if not others and not folder.is_file():
        return
    try:
        own = _own_files(_read_manifest(folder))
    except SavedClassifierError as error:
        raise FileExistsError(f"{error} To save, choose another name.") from None
    if not force:
        raise FileExistsError(f"{folder} holds a classifier; give another name, or `force=True`")
    if foreign := [name for name in new if name not in own and (folder / name).exists()]:
        raise FileExistsError(
            f"{folder / foreign[0]} is not part of the saved classifier, and would be lost; move "
            "it, or choose another name"
        )


def _own_files(manifest: dict[str, Any]) -> set[str]:
    # Before version 3, huq fit wrote a report and did not list it.
    unlisted = manifest["format_version"] < 3 and "rows_left_out" in manifest
    return {MANIFEST, *manifest["files"], *[REPORT] * unlisted}


def _read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest with its ``format_version``, once it matches its own checksum."""
    if not (content := _read(folder, MANIFEST)):
        said = f"{folder} is no saved classifier: it has no {MANIFEST}."
        if (folder / ".replaced" / MANIFEST).exists():  # version 0.2 kept them there while saving
            said += f" A save was cut short, and left the old files in {folder / '.replaced'}."
        raise SavedClassifierError(said)
    try:
        manifest = json.loads(content)
        version = manifest.pop("format_version")
        if version <= FORMAT_VERSION and manifest.pop("sha256") != _digest(manifest):
            raise ValueError("its checksum differs")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(folder, f"{MANIFEST} was changed: {error}") from error
    if version > FORMAT_VERSION:
        raise SavedClassifierError(
            f"{folder} has the newer format version {version}, and this huq_utils reads up to "
            f"{FORMAT_VERSION}; upgrade the package."
        )
    return manifest | {"format_version": version}


def _read(folder: Path, name: str) -> bytes:
    """The file's bytes, or none if it is missing."""
    for path in (folder / _INCOMING / name, folder / name):
        with suppress(FileNotFoundError, NotADirectoryError):
            return path.read_bytes()
    return b""


def _damaged(folder: Path, cause: str) -> SavedClassifierError:
    return SavedClassifierError(
        f"{folder} is damaged, or is no saved classifier ({cause}). Copy it again, or fit it again."
    )


def _digest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _file_digest(name: str, content: bytes) -> str:
    # Version control may change the line ends of JSON.
    plain = content.replace(b"\r\n", b"\n") if name.endswith(".json") else content
    return hashlib.sha256(plain).hexdigest()
