"""Adding and removing header fields as bytes, leaving every other byte alone.

Readers disagree on where a malformed header ends: procmail reads to the first empty line, most
others stop at the first line that is not a field. So fields are removed up to the empty line,
and added before the first line that is not a field.
"""

import cython
from cython.cimports.crmpy.native import const_u8s, index, u8
from cython.cimports.libc.string import memchr, memcmp

from crmpy.verdict import GOOD, RULE_PR, SPAM, UNSURE, Verdict

STATUS_HEADER = b"X-CRM114-Status"
VERDICT_PREFIX = b"x-crm114-"
_STATUS_WORDS = {GOOD: "GOOD", UNSURE: "UNSURE", SPAM: "SPAM "}

TAB = cython.declare(u8, 9)
LF = cython.declare(u8, 10)
CR = cython.declare(u8, 13)
SPACE = cython.declare(u8, 32)
HYPHEN = cython.declare(u8, 45)
COLON = cython.declare(u8, 58)


@cython.cfunc
@cython.exceptval(check=False)
def _field_end(text: const_u8s, start: index) -> index:
    """Just past the line at `start` and its continuation lines."""
    at: index = start
    while at < len(text):
        here = cython.address(text[at])
        found = memchr(here, LF, len(text) - at)
        if not found:
            return len(text)
        at += cython.cast("const unsigned char *", found) - here + 1
        if at < len(text) and text[at] != SPACE and text[at] != TAB:
            break
    return at


@cython.cfunc
@cython.exceptval(check=False)
def _ends_header(text: const_u8s, at: index) -> cython.bint:
    if at >= len(text) or text[at] == LF:
        return True
    return bool(text[at] == CR and at + 1 < len(text) and text[at + 1] == LF)


@cython.cfunc
@cython.exceptval(check=False)
def _is_field(text: const_u8s, start: index) -> cython.bint:
    at: index = start
    while at < len(text) and text[at] > SPACE and text[at] != COLON:
        at += 1
    named: cython.bint = at > start
    while at < len(text) and (text[at] == SPACE or text[at] == TAB):
        at += 1
    return bool(named and at < len(text) and text[at] == COLON)


@cython.cfunc
@cython.exceptval(check=False)
def _is_named(text: const_u8s, start: index, name: const_u8s) -> cython.bint:
    """Whether the field's name is, or starts with, the lower-case `name`."""
    at: index
    if start + len(name) >= len(text):
        return False
    for at in range(len(name)):
        letter: u8 = text[start + at]
        if (letter | 32 if 65 <= letter <= 90 else letter) != name[at]:
            return False
    after: u8 = text[start + len(name)]
    prefix: cython.bint = len(name) > 0 and name[len(name) - 1] == HYPHEN
    return prefix or after == COLON or (after <= SPACE and _is_field(text, start))


def header_end(message: bytes) -> int:
    """Where the empty line after the header starts, or the message's length without one."""
    text: const_u8s = message
    at: index = 0
    while not _ends_header(text, at):
        at = _field_end(text, at)
    return at


def next_from_line(data: const_u8s, start: index) -> index:
    """data.find(b"\\nFrom ", start), ten times as fast, since capital Fs are rare."""
    at: index = start + 1
    while at + 5 <= len(data):
        here = cython.address(data[at])
        found = memchr(here, ord("F"), len(data) - 4 - at)
        if not found:
            break
        at += cython.cast(index, cython.cast("const unsigned char *", found) - here)
        if not memcmp(cython.address(data[at - 1]), b"\nFrom ", 6):
            return at - 1
        at += 1
    return -1


def starts_with_header(message: bytes) -> bool:
    return message.startswith(b"From ") or _is_field(message, 0)


@cython.cfunc
@cython.exceptval(check=False)
def _next_named(text: const_u8s, start: index, name: const_u8s) -> index:
    """The first field of that name from `start` on, or -1."""
    at: index = start
    while not _ends_header(text, at):
        if _is_named(text, at, name):
            return at
        at = _field_end(text, at)
    return -1


def field_spans(message: bytes, name: bytes, most: index = 2**31) -> list[tuple[int, int]]:
    """Where the first `most` such fields start and end. A name that ends in `-` is a prefix."""
    text: const_u8s = message
    wanted: const_u8s = name.lower()
    spans: list[tuple[int, int]] = []
    end: index = 0
    while len(spans) < most and (start := _next_named(text, end, wanted)) >= 0:
        end = _field_end(text, start)
        spans.append((start, end))
    return spans


def without_headers(message: bytes, name: bytes) -> bytes:
    """The message less every field of that name. A name that ends in `-` is a prefix."""
    text: const_u8s = message
    wanted: const_u8s = name.lower()
    start: index = _next_named(text, 0, wanted)
    if start < 0:
        return message
    header = bytearray()
    end: index = 0
    while start >= 0:
        if start > end:
            header += message[end:start]
        end = _field_end(text, start)
        start = _next_named(text, end, wanted)
    return b"".join([header, memoryview(message)[end:]])


def without_verdict(message: bytes) -> bytes:
    return without_headers(message, VERDICT_PREFIX)


def line_ending(message: bytes) -> bytes:
    """That of the first line, not counting an mbox `From ` line, which procmail adds with LF."""
    end = message.find(b"\n")
    if message.startswith(b"From ") and (second := message.find(b"\n", end + 1)) >= 0:
        end = second
    return b"\r\n" if end > 0 and message[end - 1] == CR else b"\n"


def with_headers(message: bytes, lines: list[bytes]) -> bytes:
    """The message with these lines, given without endings, after its last whole field."""
    text: const_u8s = message
    at: index = 0
    # Put first, our line would take an indented first line as its own continuation.
    opener: cython.bint = message.startswith((b"From ", b" ", b"\t"))
    while at < len(text) and (_is_field(text, at) or (at == 0 and opener)):
        end: index = _field_end(text, at)
        if text[end - 1] != LF:
            break
        at = end
    ending = line_ending(message)
    whole = memoryview(message)
    return b"".join([whole[:at], *(line + ending for line in lines), whole[at:]])


def with_subject_tag(message: bytes, tag: bytes) -> bytes:
    """The message with `tag` in front of its subject, once."""
    spans = field_spans(message, b"subject", 1)
    if not spans:
        return with_headers(message, [b"Subject: " + tag])
    start, end = spans[0]
    value = message.index(b":", start) + 1
    if message[value:end].lstrip().startswith(tag):
        return message
    gap = b"" if message[value : value + 1].isspace() else b" "
    whole = memoryview(message)
    return b"".join([whole[:value], b" ", tag, gap, whole[value:]])


def status_value(verdict: Verdict) -> bytes:
    """X-CRM114-Status as mailreaver spaces it: SpamAssassin and amavis match on the spaces."""
    shown = f"{verdict.pr:.2f}" if abs(verdict.pr) == RULE_PR else f"{verdict.pr:6.2f} "
    return f"{_STATUS_WORDS[verdict.label]} ( {shown} )".encode()


def with_verdict(message: bytes, verdict: Verdict) -> bytes:
    """The message with our status line in place of any X-CRM114-* fields that it came with."""
    return with_headers(without_verdict(message), [STATUS_HEADER + b": " + status_value(verdict)])
