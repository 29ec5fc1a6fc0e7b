"""The names of a Maildir's files, and what other programs keep in and beside them."""

import os
import re
import string
import time

# Where file names cannot hold a colon, programs write ; or ! in its place. Dovecot allows
# further fields after the flags.
_INFO = re.compile(rb"([:;!]2,)([A-Za-z]*)(,[^:;!]*)?$")
# Dovecot and Courier take a message's size from here, which matters if it is compressed.
_SIZES = re.compile(rb",[SW]=\d+")
# mbsync keeps one of these in each folder that it has synced, according to its AltMap.
_MBSYNC_FILES = (b".uidvalidity", b".isyncuidmap.db")


def split_name(name: bytes) -> tuple[bytes, bytes]:
    """The unique part of a file's name, and its flags."""
    found = _INFO.search(name)
    return (name[: found.start()], found[2]) if found else (name, b"")


def name_after_move(name: bytes, source: bytes, target: bytes, old_name: bytes) -> bytes:
    """A fresh name for a file that goes from one folder to another.

    mbsync and OfflineIMAP keep the server's UID in the name (`,U=2`). In another folder that
    number belongs to another message, and mbsync then deletes ours from the server.
    A file that goes back regains the keywords of its `old_name` there.
    """
    seconds, microseconds = divmod(time.time_ns() // 1000, 10**6)
    host = re.sub("[^A-Za-z0-9.-]", "_", os.uname().nodename)
    unique = f"{seconds}.M{microseconds}P{os.getpid()}R{os.urandom(8).hex()}.{host}".encode()
    info = _INFO.search(name)
    old_keywords = split_name(old_name)[1].translate(None, string.ascii_uppercase.encode())
    flags = b""
    if info:
        flags = info[1] + bytes(
            sorted({*_translate_keywords(info[2], source, target), *old_keywords})
        )
    return unique + b"".join(_SIZES.findall(split_name(name)[0])) + flags


def _translate_keywords(flags: bytes, source: bytes, target: bytes) -> bytes:
    """Dovecot gives each folder its own meaning of the flags a to z."""
    if flags == flags.upper() or not (ours := _keywords(source)):
        return flags
    theirs = {keyword: letter for letter, keyword in _keywords(target).items()}
    letters = [theirs.get(ours.get(flag, b"")) if chr(flag).islower() else flag for flag in flags]
    return bytes(sorted(filter(None, letters)))


def _keywords(folder: bytes) -> dict[int, bytes]:
    try:
        with open(os.path.join(folder, b"dovecot-keywords"), "rb") as file:
            lines = re.findall(rb"(?m)^(1?\d|2[0-5]) (\S+)", file.read())
    except FileNotFoundError:
        return {}
    return {ord("a") + int(number): keyword for number, keyword in lines}


def is_synced_by_mbsync(folder: bytes) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in _MBSYNC_FILES)
