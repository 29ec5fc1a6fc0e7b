"""Reading mail from wherever users keep it. Nothing here raises for one bad file."""

import os
import sys
from collections.abc import Iterable, Iterator

from crmpy.errors import InputError
from crmpy.mail.stores.folders import STANDARD_INPUT as STANDARD_INPUT
from crmpy.mail.stores.folders import Named
from crmpy.mail.stores.folders import list_files as list_files
from crmpy.mail.stores.marks import NO_MARKS, Folder, folder_at
from crmpy.mail.stores.marks import Stored as Stored
from crmpy.mail.stores.plain import read_plain
from crmpy.mail.stores.skips import LeftOut, NotMail, failure
from crmpy.mail.stores.skips import OnSkip as OnSkip

Mail = tuple[str, bytes]
Paths = Iterable[str | os.PathLike[str]]

_DELETED = LeftOut("marked as deleted")
_SPAM, _TRASH = LeftOut("marked as Spam"), LeftOut("in Trash")
_NOT_SPAM = LeftOut("that Gmail did not have in Spam")


def read_stored(paths: Paths, on_skip: OnSkip) -> Iterator[Stored]:
    """All the mail in `paths`, deleted or not; with no paths, that in standard input.

    What is not mail, or cannot be read, goes to on_skip(source, why). A missing path raises
    before anything is read.
    """
    for path in list_files(paths, on_skip):
        yield from read_stored_file(path, on_skip)


def read_mail(paths: Paths, on_skip: OnSkip) -> Iterator[Mail]:
    """(source, message) for the mail in `paths` that is not deleted."""
    for path in list_files(paths, on_skip):
        for stored in read_file(path, on_skip):
            yield stored.source, stored.message


def read_file(
    path: str, on_skip: OnSkip, spam: bool | None = None, enough: int = 0
) -> Iterable[Stored]:
    """One file's mail, less what is deleted, and what its marks say is not `spam` or not ham."""
    found = read_stored_file(path, on_skip, enough)
    if type(found) is tuple and found[0].marks is NO_MARKS:
        return found
    return _wanted(found, path, on_skip, spam)


def _wanted(
    found: Iterable[Stored], path: str, on_skip: OnSkip, spam: bool | None
) -> Iterator[Stored]:
    for stored in found:
        if stored.marks is not NO_MARKS and (why := _unwanted(stored, path, spam)):
            on_skip(stored.source, why)
        else:
            yield stored


def _unwanted(stored: Stored, path: str, spam: bool | None) -> LeftOut | None:
    marks = stored.marks
    if isinstance(stored.source, Named) and stored.source.alone:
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


def read_stored_file(path: str, on_skip: OnSkip, enough: int = 0) -> Iterable[Stored]:
    """The mail in one of `list_files`. An mbox's messages are named PATH:1, PATH:2 and so on.

    With `enough`, a message may be cut short as `read_plain` says.
    """
    directory, _, name = path.rpartition("/")
    folder = folder_at("/" if path == STANDARD_INPUT else directory)
    if not folder.is_thunderbirds and (not isinstance(path, Named) or path.regular):
        try:
            if message := read_plain(str(path), not folder.holds_one(name), enough):
                return (Stored(path, message, folder.marks(name)),)
        except OSError:
            pass  # It is reported below.
    return _read_with_care(path, folder, on_skip)


def holds_one(path: str) -> bool:
    """Whether the file's name or place shows that it is no mbox."""
    directory, _, name = path.rpartition("/")
    return folder_at(directory).holds_one(name)


def _read_with_care(path: str, folder: Folder, on_skip: OnSkip) -> Iterator[Stored]:
    from crmpy.mail.stores.unframing import messages_in

    try:
        source = sys.stdin.fileno() if path == STANDARD_INPUT else path
        with open(source, "rb", closefd=source is path) as file:
            yield from messages_in(file.read, path, folder)
    except NotMail as error:
        on_skip(path, str(error))
    except (OSError, InputError) as error:
        gone = isinstance(error, FileNotFoundError) and not os.path.islink(path)
        on_skip(path, "moved or deleted meanwhile" if gone else failure(error))
