"""Reading a file that is in memory, such as an upload, as if it had been named to a command."""

import os
from collections.abc import Iterator
from io import BytesIO

from crmpy.mail.stores.directories import Directory
from crmpy.mail.stores.folders import Named
from crmpy.mail.stores.mailboxes import only_wanted
from crmpy.mail.stores.skips import LARGEST_MESSAGE, OnSkip
from crmpy.mail.stores.unframing import messages_in

_LONGEST_NAME = 200


def read_upload(
    data: bytes,
    name: str = "",
    most_bytes: int = LARGEST_MESSAGE,
    spam: bool | None = None,
    on_skip: OnSkip = lambda source, why: None,
) -> Iterator[bytes]:
    """The messages that `read_file` would find in a file of this name and content.

    Raises InputError, with the cause, for a file that is not mail, is damaged, or unpacks to more
    than `most_bytes`. Nothing on disk is read, whatever the name.
    """
    name = name.replace("/", "_").replace("\0", "_")[-_LONGEST_NAME:]
    # No file can lie beside one that is under /dev/null.
    path = Named(f"{os.devnull}/{name.encode(errors='replace').decode()}")
    path.alone = True
    found = messages_in(BytesIO(data).read, path, Directory(os.devnull), most_bytes)
    wanted = only_wanted(found, path, lambda it, why: on_skip(os.path.basename(it), why), spam)
    return (stored.message for stored in wanted)
