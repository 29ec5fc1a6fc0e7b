"""The mark by which training knows crmpy's own digests, which are full of spam's words.

It is the Message-ID, which every copy keeps. It holds a signature of the recipient and the text,
so it cannot be made up, or moved to another message.
"""

import os

from crmpy.database.configuration import read_or_empty
from crmpy.database.files import make_subfolder, replace_file
from crmpy.errors import DatabaseError
from crmpy.mail.mime.header import field_value, header_end
from crmpy.mail.splice import with_headers

FOLDER = "digest"
KEY_FILE = f"{FOLDER}/key"
FORMAT = b"1"
_PREFIX = b"<crmpy-digest."


def make_folder(directory: str) -> str:
    make_subfolder(folder := os.path.join(directory, FOLDER))
    return folder


def _key(directory: str) -> bytes:
    """The file is its format and the secret. Without a good one, this is empty."""
    version, _, key = read_or_empty(directory, KEY_FILE).strip().partition(b" ")
    if version.isdigit() and version != FORMAT:
        raise DatabaseError(f"{directory}/{KEY_FILE}: format {int(version)} needs a newer crmpy")
    return key if version == FORMAT else b""


def _signature(key: bytes, nonce: bytes, message: bytes) -> bytes:
    import hmac  # Training other mail would feel it.

    fields = [field_value(message, name) for name in (b"from", b"to", b"subject")]
    parts = (it.translate(None, b" \t\r\n>") for it in (*fields, message[header_end(message) :]))
    return hmac.digest(key, b"\n".join([nonce, *parts]), "sha256")[:16].hex().encode()


def with_mark(directory: str, message: bytes, domain: str) -> bytes:
    """The message with its Message-ID. Hold the write lock of `make_folder`."""
    if not (key := _key(directory)):
        key = os.urandom(32).hex().encode()
        replace_file(os.path.join(directory, KEY_FILE), b"%b %b\n" % (FORMAT, key))
    nonce = os.urandom(6).hex().encode()
    mark = b"%b%b.%b@%b>" % (_PREFIX, nonce, _signature(key, nonce, message), domain.encode())
    return with_headers(message, [b"Message-ID: " + mark])


def is_digest(directory: str, message: bytes) -> bool:
    if not (mark := field_value(message, b"message-id")).startswith(_PREFIX):
        return False
    from hmac import compare_digest

    nonce, _, signature = mark.removeprefix(_PREFIX).partition(b"@")[0].partition(b".")
    key = _key(directory)
    return bool(key) and compare_digest(signature, _signature(key, nonce, message))
