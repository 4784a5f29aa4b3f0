import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from huq_utils.files import atomic_path, locked, plain_message, require_other_file, require_writable

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


def write(path, text="new"):
    with atomic_path(path) as scratch:
        scratch.write_text(text)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@posix_only
@pytest.mark.parametrize("name", ["in.csv", "nodir/../in.csv", "a/b/../../in.csv", "soft", "hard"])
def test_the_input_is_known_by_any_name(tmp_path, name):
    write(tmp_path / "in.csv")
    (tmp_path / "soft").symlink_to("in.csv")
    (tmp_path / "hard").hardlink_to(tmp_path / "in.csv")
    require_other_file(tmp_path / "nodir/../out.csv", [tmp_path / "in.csv"])
    with pytest.raises(ValueError, match="the input itself"):
        require_other_file(tmp_path / name, [tmp_path / "in.csv"])


@posix_only
def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("pipe", "not an ordinary file"), ("nodir/..", "a folder")]:
        with pytest.raises(ValueError, match=message):
            require_other_file(tmp_path / name, [])


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path, mode):
    write(tmp_path / "out", "old")
    (tmp_path / "out").chmod(mode)
    (tmp_path / "link").symlink_to("out")
    with atomic_path(tmp_path / "link") as scratch:
        scratch.write_text("new")
        assert scratch.parent.stat().st_mode & 0o077 == 0
    assert (tmp_path / "out").stat().st_mode & 0o777 == mode
    assert ((tmp_path / "out").read_text(), names(tmp_path)) == ("new", ["link", "out"])


def test_what_a_killed_command_left_is_cleared_and_a_running_ones_is_not(tmp_path):
    out = tmp_path / "out[1].csv"
    code = "import os, pathlib, sys; from huq_utils.files import atomic_path\n"
    code += "with atomic_path(pathlib.Path(sys.argv[1])) as p: p.write_text('text'); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, out], check=True)
    (tmp_path / ".out[1].csv.mine.partial").write_text("the user's own")
    assert len(names(tmp_path)) == 2
    with atomic_path(out) as scratch:
        scratch.write_text("slow")
        write(out, "quick")
    assert (out.read_text(), names(tmp_path)) == ("slow", [".out[1].csv.mine.partial", out.name])


def test_a_command_killed_before_it_wrote_leaves_nothing_for_good(tmp_path):
    made = {"bare": [], "locked": [".lock"], "mine": ["notes"], "new": [".lock"]}
    for name, files in made.items():
        (folder := tmp_path / f".out.{name}.partial").mkdir()
        for file in files:
            (folder / file).touch()
        os.utime(folder, (2**31 - 1,) * 2 if name == "new" else (0, 0))
    write(tmp_path / "out")
    assert names(tmp_path) == [".out.mine.partial", ".out.new.partial", "out"]


def test_a_failure_is_told_plainly_with_the_outputs_name(tmp_path):
    out = tmp_path / ("o" * 250)
    write(out, "old")
    with pytest.raises(OSError, match="space") as full, atomic_path(out):
        raise OSError(errno.ENOSPC, "Error writing bytes to file. Detail: [errno 28]")
    assert plain_message(full.value) == f"{out}: No space left on device"
    assert (out.read_text(), names(tmp_path)) == ("old", [out.name])
    with pytest.raises(OSError, match="is not a folder open to writing"):
        write(out / "inner")


@pytest.mark.parametrize("name", ["labels.csv", "nodir/../labels.csv"])
def test_only_force_replaces_a_file(tmp_path, name):
    require_writable(tmp_path / name, force=False)
    write(tmp_path / "labels.csv")
    require_writable(tmp_path / name, force=True)
    with pytest.raises(FileExistsError, match="--force"):
        require_writable(tmp_path / name, force=False)


def test_of_two_commands_with_one_new_name_only_the_first_succeeds(tmp_path):
    def write_new(meanwhile):
        with atomic_path(tmp_path / "out", force=False) as scratch:
            scratch.write_text("slow" if meanwhile else "quick")
            if meanwhile:
                write_new(meanwhile=False)

    with pytest.raises(FileExistsError, match="--force"):
        write_new(meanwhile=True)
    assert ((tmp_path / "out").read_text(), names(tmp_path)) == ("quick", ["out"])


@posix_only
def test_a_lock_excludes_others_and_is_open_to_colleagues(tmp_path):
    with locked(tmp_path / "lock"):
        assert (tmp_path / "lock").stat().st_mode & 0o777 == 0o666
        with pytest.raises(RuntimeError, match="busy"), locked(tmp_path / "lock", if_busy="busy"):
            pass


@posix_only
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_work_goes_on_where_the_file_system_has_no_locks(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    (tmp_path / "lock").touch()  # as a killed command leaves it
    with locked(tmp_path / "lock", if_busy="busy"):
        write(tmp_path / "out")
    assert (tmp_path / "out").read_text() == "new"


def test_work_goes_on_where_the_lock_cannot_be_opened(tmp_path):
    (tmp_path / "lock").mkdir()
    with locked(tmp_path / "lock"):
        write(tmp_path / "out")
    assert (tmp_path / "out").read_text() == "new"


def test_a_scratch_folder_on_windows_inherits_its_access_list(tmp_path, monkeypatch):
    modes, mkdir = [], Path.mkdir

    def noted(path, mode=0o777, **options):
        modes.append(mode)
        mkdir(path, mode, **options)

    monkeypatch.setattr(Path, "mkdir", noted)
    monkeypatch.setattr("huq_utils.files.sys", type("sys", (), {"platform": "win32"}))
    write(tmp_path / "out")
    assert set(modes) == {0o777}
