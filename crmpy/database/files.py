"""Locking, creating and replacing a database's files."""

from __future__ import annotations

import fcntl
import mmap
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath

Stamp = tuple[int, int, int]
MISSING: Stamp = (0, 0, 0)


class write_lock:
    """The lock that every writer in a directory takes. Entering it says whether it was had.

    It is an flock on the directory itself, so it needs no file and dies with its process.
    """

    def __init__(self, directory: StrPath, wait: bool = True) -> None:
        self._directory = directory
        self._mode = fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB

    def __enter__(self) -> bool:
        while True:
            self._descriptor = os.open(self._directory, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(self._descriptor, self._mode)
                # It may have been removed, or a backup put in its place, while we waited.
                if os.path.samestat(os.fstat(self._descriptor), os.stat(self._directory)):
                    return True
            except BlockingIOError:
                return False
            except BaseException:
                os.close(self._descriptor)
                raise
            os.close(self._descriptor)

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def stamp(path: str) -> Stamp:
    """What changes when a file is written or replaced."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    return status.st_ino, status.st_size, status.st_mtime_ns


def map_file(path: str, access: int = mmap.ACCESS_READ) -> mmap.mmap | bytearray:
    with open(path, "rb", buffering=0) as file:
        if not os.fstat(file.fileno()).st_size:
            return bytearray()
        return mmap.mmap(file.fileno(), 0, access=access)


def _group_bits(folder: os.stat_result) -> int:
    """A folder shares with its group if it is set-group-id and closed to everyone else."""
    shared = folder.st_mode & stat.S_ISGID and not folder.st_mode & stat.S_IRWXO
    return folder.st_mode & (stat.S_ISGID | stat.S_IRWXG) if shared else 0


def _set_access(target: int | str, owner: os.stat_result, mode: int) -> None:
    """Set the mode and, if we may, the owner: what root trains must still open for its user."""
    try:
        os.chown(target, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)
    except PermissionError:
        pass
    os.chmod(target, mode)


def make_subfolder(path: str) -> None:
    """A folder inside a database, as private or as shared as its parent."""
    parent = os.path.dirname(path)
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        return
    owner = os.stat(parent)
    _set_access(path, owner, 0o700 | _group_bits(owner))
    sync(parent)


def make_directory(root: str, layer: str | None = None) -> None:
    """A database's directory and, if given, a folder two levels inside it."""
    if not os.path.isdir(root):
        os.makedirs(root, 0o700, exist_ok=True)
        sync(os.path.dirname(root))
    if layer:
        make_subfolder(os.path.dirname(layer))
        make_subfolder(layer)


def flush(descriptor: int) -> None:
    """Make what was written survive a power cut. On macOS, fsync stops at the drive's cache."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError:
            pass  # Not every file system has it. If the disk is failing, fsync will say so.
    os.fsync(descriptor)


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: StrPath, data: ReadableBuffer) -> None:
    """Put `data` at `path` durably, all at once or not at all. Hold the folder's `write_lock`.

    An existing file keeps its mode, its owner and any symlink to it. A new one is private.
    """
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    # One fixed name, so that what a crash leaves behind cannot pile up.
    temporary = os.path.join(folder, f".{name}.new")
    try:
        if os.path.exists(target):
            owner = os.stat(target)
            mode = stat.S_IMODE(owner.st_mode)
        else:
            owner = os.stat(folder)
            mode = 0o600 | _group_bits(owner) & 0o060
        remove(temporary)
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            _set_access(file.fileno(), owner, mode)
            file.write(data)
            file.flush()
            flush(file.fileno())
        os.replace(temporary, target)
        sync(folder)
    except OSError as error:
        if os.path.lexists(temporary):
            remove(temporary)
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
