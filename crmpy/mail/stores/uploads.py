"""Reading a file that is in memory, such as an upload, as if it had been named to a command."""

import os
from collections.abc import Iterator
from io import BytesIO

from crmpy.mail.stores.directories import Directory
from crmpy.mail.stores.folders import Named
from crmpy.mail.stores.skips import LARGEST_MESSAGE
from crmpy.mail.stores.unframing import messages_in

_LONGEST_NAME = 200


def read_upload(data: bytes, name: str = "", most_bytes: int = LARGEST_MESSAGE) -> Iterator[bytes]:
    """The messages that `crmpy classify` would find in a file of this name and content.

    Raises InputError, with the cause, for a file that is not mail, is damaged, or unpacks to more
    than `most_bytes`. Nothing on disk is read, whatever the name.
    """
    # No file can lie beside one that is under /dev/null.
    name = name.replace("/", "_").replace("\0", "_")[-_LONGEST_NAME:]
    path = Named(f"{os.devnull}/{name.encode(errors='replace').decode()}")
    for stored in messages_in(BytesIO(data).read, path, Directory(os.devnull), most_bytes):
        if not stored.marks.deleted or stored.source is path:
            yield stored.message
