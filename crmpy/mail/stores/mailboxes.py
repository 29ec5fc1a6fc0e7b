"""Reading mail from wherever users keep it. Nothing here raises for one bad file."""

import os
import sys
from collections.abc import Iterable, Iterator

from crmpy.errors import InputError
from crmpy.mail.stores.directories import Directory, directory_at
from crmpy.mail.stores.folders import STANDARD_INPUT as STANDARD_INPUT
from crmpy.mail.stores.folders import Named
from crmpy.mail.stores.folders import list_files as list_files
from crmpy.mail.stores.marks import Stored as Stored
from crmpy.mail.stores.plain import read_plain
from crmpy.mail.stores.skips import LeftOut, NotMail, failure
from crmpy.mail.stores.skips import OnSkip as OnSkip
from crmpy.mail.stores.stubs import is_stub

Paths = Iterable[str | os.PathLike[str]]

_DELETED = LeftOut("marked as deleted")
_SPAM, _TRASH = LeftOut("marked as Spam"), LeftOut("in Trash")
_NOT_SPAM = LeftOut("that the provider did not have in Spam")
_STUB = LeftOut("that a server made in place of the real one")


def read_stored(paths: Paths, on_skip: OnSkip) -> Iterator[Stored]:
    """All the mail in `paths`, deleted or not; with no paths, that in standard input.

    What is not mail, or cannot be read, goes to on_skip(source, why). A missing path raises
    before anything is read.
    """
    for path in list_files(paths, on_skip):
        yield from _read_all(path, on_skip)


def read_mail(paths: Paths, on_skip: OnSkip) -> Iterator[tuple[str, bytes]]:
    """(source, message) for the mail in `paths` that is not deleted."""
    for path in list_files(paths, on_skip):
        for stored in read_file(path, on_skip):
            yield stored.source, stored.message


def read_file(
    path: str, on_skip: OnSkip, spam: bool | None = None, enough: int = 0
) -> Iterable[Stored]:
    """The mail in one of `list_files` that is not deleted.

    With `spam`, only what may be trained with that label. With `enough`, a message may be cut
    short as `read_plain` says.
    """
    found = _read_all(path, on_skip, enough)
    # Most files are one message, which is wanted: those are spared a generator.
    if type(found) is tuple and not _why_unwanted(found[0], path, spam):
        return found
    return only_wanted(found, path, on_skip, spam)


def only_wanted(
    found: Iterable[Stored], path: str, on_skip: OnSkip, spam: bool | None
) -> Iterator[Stored]:
    """What `read_file` gives of a file's mail. The rest goes to `on_skip`."""
    for stored in found:
        if why := _why_unwanted(stored, path, spam):
            on_skip(stored.source, why)
        else:
            yield stored


def _why_unwanted(stored: Stored, path: str, spam: bool | None) -> LeftOut | None:
    marks = stored.marks
    if spam is not None and is_stub(stored.message):
        return _STUB
    if type(stored.source) is Named and stored.source.alone:
        return None  # The user means this very message.
    if marks.deleted:
        return _DELETED
    if spam is False:
        return _SPAM if marks.spam else _TRASH if marks.trash else None
    if spam and marks.mixed and not marks.spam:
        # The export of one label is named after it, and the user may keep spam under any.
        name = os.path.basename(path).partition(".mbox")[0]
        return None if name in marks.labels or not marks.labels else _NOT_SPAM
    return None


def holds_one(path: str) -> bool:
    """Whether the file's name or place shows that it is no mbox."""
    directory, _, name = path.rpartition("/")
    return directory_at(directory).holds_one(name)


def _read_all(path: str, on_skip: OnSkip, enough: int = 0) -> Iterable[Stored]:
    """An mbox's messages are named PATH:1, PATH:2 and so on."""
    parent, _, name = path.rpartition("/")
    directory = directory_at(os.devnull if path == STANDARD_INPUT else parent)
    if not directory.thunderbird and (type(path) is not Named or path.regular):
        try:
            if message := read_plain(str(path), not directory.holds_one(name), enough):
                return (Stored(path, message, directory.marks(name)),)
        except (OSError, InputError):
            pass  # It is reported below.
    return _read_any_format(path, directory, on_skip)


def _read_any_format(path: str, directory: Directory, on_skip: OnSkip) -> Iterator[Stored]:
    from crmpy.mail.stores.unframing import messages_in  # Its patterns take long to compile.

    try:
        source = sys.stdin.fileno() if path == STANDARD_INPUT else path
        with open(source, "rb", closefd=source is path) as file:
            yield from messages_in(file.read, path, directory)
    except NotMail as error:
        on_skip(path, str(error))
    except (OSError, InputError) as error:
        gone = isinstance(error, FileNotFoundError) and not os.path.islink(path)
        on_skip(path, "moved or deleted meanwhile" if gone else failure(error))
