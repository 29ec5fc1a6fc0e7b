# cython: wraparound=True
"""The marks that filters and gateways leave inside Subject and Message-ID."""

import cython
from cython.cimports.crmpy.mail.scanning import find_byte
from cython.cimports.crmpy.native import const_u8p, index

_CRM114_TAGS = (b"ADV:", b"UNS:", b"TCF:", b"SPAM:", b"Spam:", b"UNSURE:", b"JUNK:")
_NO_SUBJECT = b"( none supplied in original message )"
_CLOSERS = {b"[": b"]", b"{": b"}", b"(": b")", b"<": b">", b"*": b"*"}
_VERDICTS = (b"spam", b"junk", b"unsure", b"bulk", b"phish", b"virus", b"suspect", b"crm114")
_LONGEST_TAG = 40
_MOST_TAGS = 8

# A gateway's tag has one of the first words, and no others but the second.
_WARNINGS = frozenset(
    """ext extern external externe externo externa esterno esterna ekstern outside caution
    suspicious unverified untrusted unchecked unscanned unscannable disarmed fraud filename
    impostor spoof spoofed marketing graymail 外部 外部メール 外部邮件 внешнее""".encode().split()
)
_FILLERS = frozenset(
    b"email e-mail mail message msg sender source warning use possible a/v content".split()
)
_UNBRACKETED = (b"EXT", b"Extern")
_OPENERS = (*_CLOSERS, *_CRM114_TAGS, *_UNBRACKETED)
_FIRST_BYTES = cython.declare(bytes, bytes([opener[0] for opener in _OPENERS]))
_NOT_WORDS = bytes.maketrans(b":!?*_.,", b"       ")


@cython.cfunc
@cython.exceptval(check=False)
def _cue(letters: const_u8p) -> index:
    """A number below 4,096 for three letters in either case."""
    number: index = (letters[0] | 32) * 499 + (letters[1] | 32) * 37 + (letters[2] | 32)
    return number & 4095


@cython.cfunc
def _cue_table() -> bytes:
    table = bytearray(4096)
    word: bytes
    for word in (*_VERDICTS, *_WARNINGS):
        table[_cue(word)] = True
    return bytes(table)


_cues = cython.declare(bytes, _cue_table())


@cython.cfunc
def _may_be_tagged(subject: bytes) -> cython.bint:
    """A mailing list's `[name]` is told from a tag by having no word that starts like one."""
    data: const_u8p = subject
    if subject.endswith(b"]"):
        return True
    if data[0] != ord("["):
        return data[0] in _FIRST_BYTES and subject.startswith(_OPENERS)
    cues: const_u8p = _cues
    at: index
    for at in range(1, find_byte(data, ord("]"), 0, len(subject)) - 2):
        if cues[_cue(data + at)]:
            return True
    return False


def without_verdict_tags(subject: bytes) -> bytes:
    """The subject without any filter's tag, or a gateway's `[EXTERNAL]` before or after it."""
    for _ in range(_MOST_TAGS if _may_be_tagged(subject) else 0):
        subject = without_filter_tags(subject)
        if length := _warning_length(subject):
            subject = subject[length:].lstrip(b" \t\r\n")
        elif subject.endswith(b"]") and _warns(subject[subject.rfind(b"[") + 1 : -1]):
            subject = subject.rpartition(b"[")[0].rstrip()
        else:
            break
    return subject


def _warns(tag: bytes) -> bool:
    words = set(tag[: _LONGEST_TAG + 1].lower().translate(_NOT_WORDS).split()) - {b"-"}
    return len(tag) <= _LONGEST_TAG and bool(words & _WARNINGS) and words - _WARNINGS <= _FILLERS


def _warning_length(subject: bytes) -> int:
    closer = _CLOSERS.get(subject[:1])
    if closer is None:
        if not subject.startswith(_UNBRACKETED):
            return 0
        inside, closed, rest = subject[:_LONGEST_TAG].partition(b":")
    else:
        inside, closed, rest = subject[:_LONGEST_TAG].lstrip(subject[:1]).partition(closer)
        rest = rest.lstrip(closer).removeprefix(b":")
        rest = rest[2:] if rest.startswith(b" - ") else rest
    return min(len(subject), _LONGEST_TAG) - len(rest) if closed and _warns(inside) else 0


def without_filter_tags(subject: bytes) -> bytes:
    """The subject without a leading `ADV:`, `[SPAM]`, `*** SPAM ***` or the like.

    Older identities were made with this, so what it takes for a tag must not change.
    """
    for _ in range(_MOST_TAGS):
        length = _tag_length(subject)
        if not length:
            break
        subject = subject[length:].lstrip()
    return b"" if subject == _NO_SUBJECT else subject


def _tag_length(subject: bytes) -> int:
    if subject.startswith(_CRM114_TAGS):
        return subject.index(b":") + 1
    closer = _CLOSERS.get(subject[:1])
    if closer is None:
        return 0
    inside, closed, rest = subject[:_LONGEST_TAG].lstrip(subject[:1]).partition(closer)
    words = inside.lower().split()
    if not closed or len(words) > 3 or not any(word.startswith(_VERDICTS) for word in words):
        return 0
    return min(len(subject), _LONGEST_TAG) - len(rest.lstrip(closer))


def without_cache_id(message_id: bytes) -> bytes:
    """The Message-ID without the `(sfid-...)` that mailreaver appends."""
    return (message_id.partition(b"(sfid-")[0] if ord("(") in message_id else message_id).rstrip()
