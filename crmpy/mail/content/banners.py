"""The warning that a gateway adds to a text: "This email came from outside the organization."

A sender can write one too. So a banner is made of stock words alone, and nothing can hide in it.
"""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8

LONGEST_BANNER = 600
CUE_WITHIN = 200
_LONGEST_NAME = 3  # In words: the organization's, after "outside".

_PLACES = frozenset((b"external", b"externally", b"outside"))
_THINGS = frozenset((b"email", b"emails", b"mail", b"message", b"sender", b"source"))
# A later sentence is the banner's only if it has one of these.
_CAUTIONS = frozenset(
    b"""links attachments unless caution cautious phishing suspicious originated
    organization organisation credentials""".split()
)
_WORDS = (_PLACES | _THINGS | _CAUTIONS).union(
    b"""a account address alert always an and any anything are as attachment attention avoid be been
    before being came can care careful check click clicking come comes company confirm contain
    contained content contents corresponded do domain dont especially exercise expect expected
    expecting extra files follow following forward from give has have if in information is it
    its judgment know known legitimate link malicious may network never not note notice of on
    only open opening or originate originates originating our out password passwords personal
    please previously proceed proper provide received recognise recognize reply replying report
    requests respond responding safe security senders sensitive sent sources sure system take
    that the them they think this to trust trusted unexpected university unknown unsolicited
    untrusted use validate validated verified verify warning was were when with you your""".split()
)
_PUNCTUATION = b"!\"#'()*,-.:;<=>[]_|~/&+\xe2\x80\x99\x93\x94\xc2\xa0"
_SENTENCE_ENDS = (b".", b"!", b"]", b"**")
# Exchange's notice of a new sender. The address in it is that of From.
_NEW_SENDER = b"you don't often get email from "
_NEW_SENDER_ENDS = (
    b"learn why this is important at https://aka.ms/learnaboutsenderidentification ]",
    b"learn why this is important<https://aka.ms/learnaboutsenderidentification>",
    b"learn why this is important",
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _spells(text: const_u8p, word: const_u8p) -> cython.bint:
    """In any case, for a word of seven letters."""
    at: index
    for at in range(7):  # noqa: SIM110 (no closure in a cfunc)
        if text[at] | 32 != word[at]:
            return False
    return True


@cython.cfunc
@cython.exceptval(check=False)
def _has_cue(data: const_u8p, size: index) -> cython.bint:
    # First by three letters of each, in a loop with no branch, which the compiler can vectorise.
    is_likely: u8 = 0
    at: index
    for at in range(size - 6):
        first: u8 = data[at] | 32
        third: u8 = data[at + 2] | 32
        last: u8 = data[at + 6] | 32
        is_likely |= (first == ord("x")) & (third == ord("e")) & (last == ord("l"))
        is_likely |= (first == ord("o")) & (third == ord("t")) & (last | 2 == ord("g"))
    for at in range(size - 6 if is_likely else 0):
        if (
            _spells(data + at, b"xternal")
            or _spells(data + at, b"outside")
            or _spells(data + at, b"often g")
        ):
            return True
    return False


def has_cue(text: bytes) -> bool:
    """Whether a banner may be in this text. Most mail stops here."""
    return _has_cue(text, len(text))


def without_banner(text: bytes) -> bytes:
    """The text without the banners at its start and in its last paragraph."""
    data: const_u8p = text
    last: index = min(len(text), LONGEST_BANNER)
    if not (_has_cue(data, min(len(text), CUE_WITHIN)) or _has_cue(data + len(text) - last, last)):
        return text
    for _ in range(2):
        if not (has_cue(text[:CUE_WITHIN]) and (end := _banner_end(text))):
            break
        text = text[end:].lstrip(b" \t\r\n" if text[end : end + 1] == b" " else b"\r\n")
    if len(text) and has_cue(tail := text[-LONGEST_BANNER:].rstrip()):
        gap = max(tail.rfind(b"\n\n"), tail.rfind(b"\n\r\n"))
        if gap >= 0 and is_banner(tail[gap:]):
            return text[: max(0, len(text) - LONGEST_BANNER) + gap].rstrip(b"\r\n")
    return text


def is_banner(text: bytes) -> bool:
    return 0 < _banner_end(text) >= len(text.rstrip())


def _banner_end(text: bytes) -> int:
    head = text[:LONGEST_BANNER].lower()
    return _notice_end(head) or _warning_end(head)


def _notice_end(head: bytes) -> int:
    notice = head.lstrip(b" \t\r\n[")
    address, _, rest = notice.removeprefix(_NEW_SENDER).partition(b" ")
    if notice.startswith(_NEW_SENDER) and b"@" in address and b"/" not in address:
        for ending in _NEW_SENDER_ENDS:
            if rest.startswith(ending):
                return len(head) - len(rest) + len(ending)
    return 0


def _warning_end(head: bytes) -> int:
    at = end = name_room = 0
    sentence: set[bytes] = set()
    placed = False
    for token in head.split():
        at = head.index(token, at) + len(token)
        word = token.translate(None, _PUNCTUATION)
        if word and word not in _WORDS:
            if not (name_room and token.rstrip(b".,").isalpha()):
                break
            name_room -= 1
        elif word == b"outside" and not placed:
            name_room, placed = _LONGEST_NAME, True
        sentence.add(word)
        following = head[at : at + 4].replace(b"\r", b"").lstrip(b" ")
        closed = token.endswith(_SENTENCE_ENDS) or following.startswith(b"\n\n")
        if closed or following[:1] in (b"", b"\n"):
            is_rule = sentence == {b""} and len(token) > 3
            opens = token == b"[external]" or (sentence & _PLACES and sentence & _THINGS)
            if opens or (end and (is_rule or sentence & _CAUTIONS)):
                end = at
            elif closed and end:
                break
        if closed:
            sentence, name_room = set(), 0
    return end
