"""Temporary directories and atomic writes, so that a crash never leaves a partial file."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from siplab.errors import WORKSPACE_PREFIX, InputError

PathLike = str | os.PathLike[str]

OWNER_ONLY_FILE_MODE = 0o600

_LOCK_FILE_NAME = "lock"
_LOCK_ACQUIRED_MARKER_NAME = "claimed"
_LOCK_GRACE_PERIOD_SECONDS = 60


@contextmanager
def create_workspace(parent_directory: Path) -> Iterator[Path]:
    """Yield a private temporary directory in `parent_directory`, and delete it on exit.

    Workspaces that killed processes left in `parent_directory` are deleted first.
    """
    parent_directory.mkdir(parents=True, exist_ok=True)
    _remove_stale_workspaces(parent_directory)
    workspace = Path(tempfile.mkdtemp(prefix=WORKSPACE_PREFIX, dir=parent_directory)).resolve()
    try:
        with FileLock(workspace / _LOCK_FILE_NAME, thread_local=False):
            (workspace / _LOCK_ACQUIRED_MARKER_NAME).touch()
            yield workspace
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def _remove_stale_workspaces(parent_directory: Path) -> None:
    """Delete the unlocked workspaces in `parent_directory`, except those within the lock grace period."""
    for workspace in parent_directory.glob(f"{WORKSPACE_PREFIX}*"):
        with suppress(OSError, Timeout):
            was_locked = (workspace / _LOCK_ACQUIRED_MARKER_NAME).exists()
            age_seconds = time.time() - workspace.stat().st_mtime
            if was_locked or age_seconds > _LOCK_GRACE_PERIOD_SECONDS:
                with FileLock(workspace / _LOCK_FILE_NAME, timeout=0):
                    shutil.rmtree(workspace)


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block exits without an exception."""
    target_path = Path(path).expanduser()
    if target_path.is_dir():
        raise InputError(f"{target_path} is a directory, but a file path is expected. Append a file name.")
    if target_path.exists() and not target_path.is_file():  # A device or a pipe, such as /dev/stdout, is not replaced.
        yield target_path
        return
    with create_workspace(target_path.resolve().parent) as workspace:
        temporary_path = workspace / f"tmp-{target_path.name}"
        if target_path.exists():
            temporary_path.touch(OWNER_ONLY_FILE_MODE)
        yield temporary_path
        replace_path(temporary_path, target_path.resolve())


def replace_path(source: Path, target: Path) -> None:
    """Rename `source` to `target` atomically. An existing `target` keeps its mode, ACL, group and owner."""
    if target.exists():
        _copy_permissions(target, source)
    source.replace(target)


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode and the ACL from `source` to `target`, and the group and the owner where that is permitted."""
    source_stat = source.stat()
    with suppress(OSError):
        os.chown(target, -1, source_stat.st_gid)
        os.chown(target, source_stat.st_uid, -1)
    with suppress(PermissionError):  # A FAT or SMB file system has one mode for all files.
        shutil.copystat(source, target)
        os.utime(target)
        if target.stat().st_gid != source_stat.st_gid:  # A different group must not inherit the permissions.
            other_permissions = source_stat.st_mode & stat.S_IRWXO
            target.chmod((source_stat.st_mode & ~stat.S_IRWXG) | (other_permissions << 3))
