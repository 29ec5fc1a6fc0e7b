"""The addresses and display names in a From, To or Reply-To value, however it is malformed.

Give a value as it was sent: once decoded, a display name can pass for an address.
"""

import cython
from cython.cimports.crmpy.mail.mime.header import past_quoted
from cython.cimports.crmpy.mail.text import lowered, workspace
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p
from cython.cimports.libc.string import memset

QUOTE = cython.declare(u8, 34)
LONGEST_DOMAIN = 1000  # In bytes.
# Of the characters in a domain's labels beyond ASCII, last label first. Punycode is quadratic.
MOST_ENCODED = 63
LONGEST_ENCODED_WORD = cython.declare(index, 1000)


def normal_domain(domain: bytes) -> bytes:
    """In lower case and ASCII (punycode), with no final dot."""
    if domain.isascii() or len(domain) > LONGEST_DOMAIN:
        return domain.lower().rstrip(b".")
    from unicodedata import normalize

    # Not the "idna" codec: it follows the 2003 rules, under which straße.de is strasse.de.
    text = normalize("NFKC", domain.decode(errors="replace")).lower().replace("\u3002", ".")
    labels: list[bytes] = []
    room = MOST_ENCODED
    for label in reversed(text.rstrip(".").split(".")):
        room -= 0 if label.isascii() else len(label)
        is_kept = label.isascii() or room < 0
        labels.append(label.encode() if is_kept else b"xn--" + label.encode("punycode"))
    return b".".join(reversed(labels))


def domain_of(address: bytes) -> bytes:
    return address.rpartition(b"@")[2]


@cython.cfunc
def _is_plain(address: bytes) -> cython.bint:
    """Most addresses need only be put in lower case, which is quick to see."""
    text: const_u8p = address
    size: index = len(address)
    signs: index = 0
    at: index
    for at in range(size):
        byte: u8 = text[at]
        if not 32 < byte < 128 or byte in b'"\\':
            return False
        signs += byte == ord("@")
    return bool(signs and text[0] != ord("@") and text[size - 1] not in b"@.")


@cython.ccall
def normal_address(address: bytes) -> bytes:
    """In lower case, with a normal domain and without quotes, spaces or a source route."""
    if _is_plain(address):
        return lowered(address, len(address))
    local, at, domain = address.translate(None, b' \t\r\n"\\').rpartition(b"@")
    if local.startswith(b"@"):
        local = local.partition(b":")[2]
    if not (at and local and domain):
        return b""
    if not local.isascii():
        local = local.decode(errors="replace").casefold().encode()
    return local.lower() + at + normal_domain(domain)


@cython.cfunc
@cython.exceptval(check=False)
def _encoded_word_end(text: const_u8p, size: index, at: index) -> index:
    """Just past the `=?charset?q?text?=` at `at`, or 0."""
    marks: index = 0
    end: index = min(size, at + LONGEST_ENCODED_WORD)
    at += 1
    if at >= end or text[at] != ord("?"):
        return 0
    while at < end and text[at] > 32 and marks < 4:
        marks += text[at] == ord("?")
        at += 1
    return at + 1 if marks == 4 and at < size and text[at] == ord("=") else 0


@cython.ccall
def masked(value: bytes) -> bytes:
    """The value, as long as it was, with only its own punctuation left to find.

    Comments become spaces; quoted strings and encoded words become underscores.
    """
    text: const_u8p = value
    size: index = len(value)
    mask: bytearray | None = None
    quotes_close: cython.bint = True
    comments_close: cython.bint = True
    at: index = 0
    while at < size:
        end: index = 0
        if text[at] == QUOTE and quotes_close:
            end = past_quoted(text, size, at)
            quotes_close = end > 0
        elif text[at] == ord("(") and comments_close:
            end = past_quoted(text, size, at)
            comments_close = end > 0
        elif text[at] == ord("="):
            end = _encoded_word_end(text, size, at)
        if end:
            if mask is None:
                mask = bytearray(value)
            memset(cython.cast(u8p, mask) + at, 32 if text[at] == ord("(") else ord("_"), end - at)
        at = end or at + 1
    return value if mask is None else cython.cast(u8p, mask)[:size]


@cython.cfunc
def _display_name(name: bytes) -> bytes:
    """Without quotes and the punctuation around it, and with single spaces."""
    text: const_u8p = name
    start: index = 0
    end: index = len(name)
    while start < end and text[start] in b' \t\r\n,;()"\\':
        start += 1
    while start < end and text[end - 1] in b' \t\r\n,;()"\\':
        end -= 1
    buffer: bytearray = workspace(end - start + 1)
    out: u8p = buffer
    used: index = 0
    at: index
    for at in range(start, end):
        if text[at] not in b' \t\r\n\v\f"\\':
            out[used] = text[at]
            used += 1
        elif text[at] <= 32 and used and out[used - 1] != 32:
            out[used] = 32
            used += 1
    words: bytes = out[: used - (used > 0 and out[used - 1] == 32)]
    return words


@cython.cfunc
def _address(value: bytes, mask: bytes, start: index, end: index) -> bytes:
    written: bytes = cython.cast(const_u8p, value)[start:end]
    if ord("(") in written:
        written = bytes([value[at] for at in range(start, end) if mask[at] != ord(" ")])
    return normal_address(written)


@cython.cfunc
def _bare(value: bytes, mask: bytes, start: index, sign: index, end: index) -> tuple[bytes, bytes]:
    """The address around the @ at `sign`, where there are no angle brackets."""
    shape: const_u8p = mask
    first: index = sign
    last: index = sign + 1
    while first > start and shape[first - 1] <= 32:
        first -= 1
    while first > start and shape[first - 1] > 32 and shape[first - 1] not in b':>("':
        first -= 1
    while last < end and shape[last] <= 32:
        last += 1
    while last < end and shape[last] > 32 and shape[last] not in b'>()"':
        last += 1
    name = _display_name(value[start:first]) or _display_name(value[last:end])
    return name, _address(value, mask, first, last)


@cython.ccall
def named_addresses(value: bytes, most: index = 2**31) -> list[tuple[bytes, bytes]]:
    """The first `most` of (display name, normal address). Encoded words in a name stay encoded."""
    mask: bytes = masked(value)
    shape: const_u8p = mask
    size: index = len(mask)
    found: list[tuple[bytes, bytes]] = []
    # Words with no address, as in `Foo, Bar <x@y>`, are part of the next one's name.
    start: index = 0
    sign: index = -1
    at: index = 0
    while at <= size and len(found) < most:
        if at == size or shape[at] in b",;":
            if sign >= 0:
                if (bare := _bare(value, mask, start, sign, at))[1]:
                    found.append(bare)
                start, sign = at + 1, -1
        elif shape[at] == ord("@"):
            sign = at
        elif shape[at] == ord("<"):
            end: index = at + 1
            while end < size and shape[end] not in b"<>":
                end += 1
            if address := _address(value, mask, at + 1, end):
                found.append((_display_name(value[start:at]), address))
                start, sign = min(end + 1, size), -1
            at = end - 1
        at += 1
    return found


def addresses(value: bytes, most: index = 2**31) -> list[bytes]:
    return [address for _, address in named_addresses(value, most)]


def first_address(value: bytes) -> tuple[bytes, bytes]:
    """The first (display name, normal address). With no address, all of the value is the name."""
    found = named_addresses(value, 1)
    return found[0] if found else (_display_name(value), b"")
