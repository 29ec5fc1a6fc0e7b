"""Dovecot's own files. Their flags are in its binary index, which we do not read."""

import re

from crmpy.errors import InputError
from crmpy.mail.stores.compression import unpacked
from crmpy.mail.stores.marks import Marks

# The file's line, then the message's with its length. See dbox-file.h.
_START = re.compile(rb"2 M[0-9a-f]+ [^\n]{0,80}\n\x01\x02N[ 0-9A-Fa-f]{9} ([0-9A-Fa-f]{16})\n")
_END = b"\n\x01\x03\n"
_RECEIVED = re.compile(rb"\nR([0-9a-f]{1,9})\n")


def is_dbox(start: bytes) -> bool:
    return bool(_START.match(start))


def refuse_mdbox(name: str) -> None:
    """Its files mix all folders, and keep expunged mail."""
    if re.fullmatch(r"m\.\d+", name):
        raise InputError("a Dovecot mdbox file; read this account over IMAP")


def read_dbox(data: bytes, limit: int) -> tuple[bytes, Marks]:
    """The message, which may unpack to `limit` bytes, and its time of arrival."""
    start = _START.match(data)
    end = start.end() + int(start[1], 16) if start else 0
    if not start or data[end : end + len(_END)] != _END:
        raise InputError("damaged: the message is cut short")
    marks = Marks()
    if received := _RECEIVED.search(data, end):
        marks.date = int(received[1], 16)
    return unpacked(data[start.end() : end], limit=limit), marks
