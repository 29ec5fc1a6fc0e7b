"""Apple Mail's files: a line with the message's length, the message, and a property list."""

import os
import re
from base64 import encodebytes
from binascii import b2a_qp

from crmpy.errors import InputError
from crmpy.mail.stores.marks import Marks
from crmpy.mail.stores.skips import LARGEST_MESSAGE

_LENGTH = re.compile(rb"\s*(\d{1,10}) *\r?\n(?=[!-9;-~]{1,200}:|From )")
_LIST_START = re.compile(rb"\s*<\?xml")
# No more digits than SQLite's integers hold.
_NUMBER = rb"<key>%b</key>\s*<(?:integer|real)>(\d{1,18})"
# In a partial file, this field stands in the header of each part that was moved out.
_EMPTIED_PART = re.compile(
    rb"(?im)^X-Apple-Content-Length:.{0,80}+\n((?:[^\r\n].{0,998}+\n){0,20}+)\r?\n\s*+(?=^--)"
)
_JUNK, _NOT_JUNK = 1 << 24, 1 << 25


def is_emlx(start: bytes, name: str) -> bool:
    return bool(_LENGTH.match(start)) and (name.lower().endswith(".emlx") or b"<plist" in start)


def read_emlx(data: bytes, path: str) -> tuple[bytes, Marks]:
    length = _LENGTH.match(data)
    if not length:
        raise InputError("damaged: it does not start with the message's length")
    start, end = length.end(), length.end() + int(length[1])
    if not _LIST_START.match(data, end):
        # A copy with other line endings, or with no list.
        listed = data.rfind(b"<?xml", start) if data.rstrip().endswith(b"</plist>") else -1
        if listed < 0 and end > len(data):
            raise InputError("damaged: the message is cut short")
        end = listed if listed >= 0 else len(data)
    flags, date = (re.search(_NUMBER % key, data[end:]) for key in (b"flags", b"date-received"))
    marks = Marks()
    if flags:
        marks.set_bits(int(flags[1]), seen=1, deleted=2, answered=4, flagged=16, draft=64)
        marks.spam = int(flags[1]) & (_JUNK | _NOT_JUNK) == _JUNK
    marks.date = int(date[1]) if date else None
    message = data[start:end]
    if path.lower().endswith(".partial.emlx"):
        message = _with_attachments(message, path)
    return message, marks


def _attachment_files(path: str) -> list[str]:
    """Those of Messages/7.partial.emlx are Attachments/7/PART/NAME, with parts as in IMAP."""
    messages, name = os.path.split(path)
    top = os.path.join(messages, os.pardir, "Attachments", name.partition(".")[0])
    parts = [
        ([int(number) for number in re.findall(r"\d+", os.path.basename(folder))], file)
        for folder, _, names in os.walk(top)
        for name in names
        if name != ".DS_Store" and os.path.isfile(file := os.path.join(folder, name))
    ]
    return [file for _, file in sorted(parts)]


def _with_attachments(message: bytes, path: str) -> bytes:
    """Whole again, as the server had it, if every attachment has been downloaded."""
    files = _attachment_files(path)
    parts = list(_EMPTIED_PART.finditer(message)) if files else []
    if len(parts) != len(files) or sum(map(os.path.getsize, files)) > LARGEST_MESSAGE // 2:
        return message
    pieces: list[bytes] = []
    end = 0
    for part, name in zip(parts, files, strict=True):
        header = message[message.rfind(b"\n--", 0, part.start()) : part.end()].lower()
        with open(name, "rb") as file:
            content = file.read()
        if re.search(rb"encoding:\s*base64", header):
            content = encodebytes(content)
        elif re.search(rb"encoding:\s*quoted", header):
            content = b2a_qp(content)
        pieces += message[end : part.start()], part[1], b"\n", content, b"\n"
        end = part.end()
    return b"".join([*pieces, message[end:]])
