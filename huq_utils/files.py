"""Where cached files live, and how any file is written without a half-finished state."""

import glob
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pooch
from filelock import FileLock, Timeout

_LOCK = ".lock"
_SECONDS_TO_LOCK = 2
# Also raised where the file system has no locks, as on some clusters.
_CANNOT_LOCK = (OSError, NotImplementedError)


def cache_dir() -> Path:
    """The folder for downloads, weights and features: ``HUQ_CACHE_DIR``, or the user's cache."""
    return Path(os.environ.get("HUQ_CACHE_DIR") or pooch.os_cache("huq_utils")).expanduser()


def require_writable(path: Path, *, force: bool = True) -> None:
    """Raise ``OSError`` before long work, if ``atomic_path`` could not put its result there."""
    if (target := _real(path)).is_file() and not force:
        raise _taken(path)
    nearest = next((folder for folder in target.parents if folder.exists()), target)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise OSError(f"{path} cannot be written: {nearest} is not a folder open to writing")


def require_other_file(path: Path, inputs: Iterable[Path]) -> None:
    """Raise ``ValueError`` if writing ``path`` would replace an input, or what is not a file."""
    target = _real(path)
    if target.exists() and not target.is_file():
        what = "a folder" if target.is_dir() else "not an ordinary file"
        raise ValueError(f"{path} is {what}; write to another name")
    if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
        raise ValueError(f"{path} is the input itself; write to another name")


@contextmanager
def atomic_path(path: Path, *, force: bool = True) -> Iterator[Path]:
    """Yield a scratch path to write to; it becomes ``path`` only if the block ends normally.

    A file that is replaced hands on its permissions, and a link still leads to the new file.
    Without ``force`` none is replaced, not even one that appeared while the block ran.
    """
    with scratch_beside(path) as scratch:
        scratch.touch()
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        keep_permissions(_real(path), scratch)
        if not force:
            try:
                _real(path).touch(exist_ok=False)  # of several commands, only one can create it
            except FileExistsError:
                raise _taken(path) from None
        scratch.replace(_real(path))


@contextmanager
def locked(path: Path, *, if_busy: str | None = None) -> Iterator[None]:
    """Hold a lock file that other users can take too, or go on without one where none can be had.

    It waits for another process that holds it, or raises ``RuntimeError`` with ``if_busy``.
    """
    with ExitStack() as stack:
        try:
            if sys.platform != "win32":
                import fcntl

                # Where this fails, filelock may wait for ever on a file that nobody holds.
                with tempfile.TemporaryFile(suffix=".partial", dir=path.parent) as trial:
                    fcntl.flock(trial, fcntl.LOCK_EX)
            stack.enter_context(FileLock(path, timeout=0 if if_busy else -1, mode=0o666))
        except Timeout:
            raise RuntimeError(if_busy) from None
        except _CANNOT_LOCK:
            pass
        yield


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yield an unused path in a new folder beside ``path``, which is removed afterwards.

    What killed commands left there for the same name is removed first.
    """
    require_writable(path)
    target = _real(path)
    prefix = f".{target.name[:50]}."  # a name may be as long as the system allows
    with ExitStack() as stack:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(target.parent, prefix)
            folder = target.parent / f"{prefix}{secrets.token_hex(8)}.partial"
            # On Windows, a file keeps a private folder's access list when it is moved out.
            folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.enter_context(locked(folder / _LOCK))
            yield folder / "partial"
        except OSError as error:
            named = Path(error.filename or prefix).as_posix()
            if not error.errno or prefix not in named:  # it is about some other file
                raise
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


def keep_permissions(old: Path, new: Path) -> None:
    """Give ``new`` the group and mode of the file or folder that it replaces, if there is one."""
    if not old.exists():
        return
    # Only a member may give a file to a group, and some file systems have neither setting.
    with suppress(OSError, AttributeError):
        os.chown(new, -1, old.stat().st_gid)
    with suppress(OSError):
        shutil.copymode(old, new)


def plain_message(error: BaseException) -> str:
    """What went wrong, without the system's error number.

    >>> plain_message(OSError(28, "No space left on device", "out.csv"))
    'out.csv: No space left on device'
    """
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _taken(path: Path) -> FileExistsError:
    return FileExistsError(f"{path} exists; choose another name, or replace it with --force")


def _real(path: Path) -> Path:
    """Without links and ``..``, even after a folder that does not exist."""
    return Path(os.path.realpath(path))


def _remove_abandoned(parent: Path, prefix: str) -> None:
    """The system frees a killed command's lock, so a folder whose lock is free is abandoned."""
    for left in parent.glob(f"{glob.escape(prefix)}*.partial"):
        with suppress(*_CANNOT_LOCK):
            # While it is new and has no content, its command may be just about to take the lock.
            begun = any(path.name != _LOCK for path in left.iterdir())
            old = time.time() - left.stat().st_mtime > _SECONDS_TO_LOCK
            if (left / _LOCK).exists() if begun else old:
                with FileLock(left / _LOCK, timeout=0):
                    pass
                shutil.rmtree(left)
