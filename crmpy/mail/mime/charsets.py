# cython: wraparound=True
"""Text in any charset as UTF-8, with labels meaning what they do to a browser."""

from binascii import a2b_qp
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, charmap_decode

import cython
from cython.cimports.crmpy.mail.scanning import has_word
from cython.cimports.crmpy.native import const_u8p, index, u8

from crmpy.mail.mime.transfer import from_base64

_ESCAPE = cython.declare(u8, 27)
_WESTERN = (b"", b"us-ascii", b"iso-8859-1", b"windows-1252")
# Mail has these, and browsers refuse them or know them by other names.
_CODECS = {
    b"utf-7": "utf-7", b"unicode-1-1-utf-7": "utf-7", b"iso-2022-kr": "iso2022_kr",
    b"hz-gb-2312": "hz", b"utf-32": "utf-32", b"utf-32le": "utf-32-le", b"utf-32be": "utf-32-be",
    b"utf-8": "utf-8", b"cp932": "cp932", b"cp949": "cp949", b"cp850": "cp850",
}  # fmt: skip
_CODE_PAGES = {
    932: b"shift_jis", 936: b"gbk", 949: b"euc-kr", 950: b"big5", 20866: b"koi8-r",
    21866: b"koi8-u", 50220: b"iso-2022-jp", 51932: b"euc-jp", 51949: b"euc-kr", 54936: b"gb18030",
}  # fmt: skip
_WIDER = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "replacement": "cp1252"}
_ONE_BYTE = ("cp125", "cp874", "iso8859")
_WITHOUT_SURROGATES = bytes.maketrans(bytes(range(0xD8, 0xE0)), b"\xe0" * 8)
_LONGEST_LABEL = 40
_TABLE_PAYS_FROM = 32  # In bytes. For an encoded word, making a table costs more than it saves.


def codec_of(text: bytes, charset: bytes) -> str:
    """Labels are often wrong, so text that is valid UTF-8 is taken as that."""
    return "utf-8" if _reads_as_utf8(text, charset) else _other_codec(text, charset)


@cython.cfunc
def _looks_like_ascii(charset: bytes) -> cython.bint:
    """Whether its other characters are spelled with ASCII's bytes."""
    return charset.startswith((b"utf-7", b"utf-16", b"utf-32", b"unicode", b"hz-"))


@cython.cfunc
def _reads_as_utf8(text: bytes, charset: bytes) -> cython.bint:
    return _ESCAPE not in text and not _looks_like_ascii(charset) and _is_utf8(text)


@cython.cfunc
def _other_codec(text: bytes, charset: bytes) -> str:
    if text.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and not charset.startswith(b"utf-32"):
        return "utf-16-le" if text.startswith(BOM_UTF16_LE) else "utf-16-be"
    if charset == b"iso-2022-jp" and not text.isascii():
        charset = b"shift_jis"
    elif not charset and text.find(b"\x1b$B") >= 0:
        charset = b"iso-2022-jp"
    if charset in _WESTERN:
        return "utf-8" if _ESCAPE in text and _is_utf8(text) else "cp1252"
    if charset in _CODECS:
        return _CODECS[charset]
    from webencodings import lookup  # type: ignore[import-untyped]

    known = lookup(charset[:_LONGEST_LABEL].decode("latin-1"))
    name = known.codec_info.name if known and known.name != "x-user-defined" else "cp1252"
    # Where a reader finds no NUL in what is called UTF-16, it finds plain ASCII.
    return (
        "utf-8"
        if name.startswith("utf-16") and text.isascii() and 0 not in text
        else _WIDER.get(name, name)
    )


def code_page_label(code_page: int) -> bytes:
    """The charset that Windows knows by this number, or nothing."""
    if code_page == 874 or 1250 <= code_page <= 1258:
        return b"windows-%d" % code_page
    if 28591 <= code_page <= 28605:
        return b"iso-8859-%d" % (code_page - 28590)
    return _CODE_PAGES.get(code_page, b"")


@cython.ccall
def as_utf8(text: bytes, charset: bytes = b"") -> bytes:
    if _is_plain_ascii(text, len(text)) and not _looks_like_ascii(charset):
        return text
    if not _reads_as_utf8(text, charset):
        # Surrogates, which UTF-7 can spell, become question marks.
        text = _decoded(text, _other_codec(text, charset)).encode(errors="replace")
    return text.removeprefix(BOM_UTF8)


@cython.cfunc
@cython.exceptval(check=False)
def _is_plain_ascii(data: const_u8p, size: index) -> cython.bint:
    bits: u8 = 0
    at: index
    for at in range(size):
        bits |= data[at] | (data[at] == 27) << 7
    return bits < 128


@cython.cfunc
@cython.exceptval(check=False)
def _is_latin1(data: const_u8p, size: index) -> cython.bint:
    """Whether it has none of the bytes that Windows reads differently."""
    differs: u8 = 0
    at: index
    for at in range(size):
        differs |= data[at] & 0xE0 == 0x80
    return not differs


@cython.cfunc
def _decoded(text: bytes, codec: str) -> str:
    """Most of Python's codecs take 200 ns over each fault, which a sender could multiply."""
    if codec == "cp1252" and _is_latin1(text, len(text)):
        return text.decode("latin-1")  # Ten times as quick.
    try:
        return text.decode(codec)
    except UnicodeDecodeError:
        if codec.startswith(_ONE_BYTE) and len(text) > _TABLE_PAYS_FROM:
            return charmap_decode(text, "strict", bytes(range(256)).decode(codec, "replace"))[0]
        if codec.startswith("utf-16"):
            units = bytearray(text)
            high = slice(codec.endswith("le"), None, 2)
            units[high] = units[high].translate(_WITHOUT_SURROGATES)
            return units.decode(codec, "replace")
        is_faulty = not text.isascii() or text.count(b"+") > 10 + len(text) // 100
        if codec.startswith("utf-32") or (codec == "utf-7" and is_faulty):
            return text.replace(b"\0", b"").decode("latin-1")
        return text.decode(codec, "replace")


@cython.cfunc
def _is_utf8(text: bytes) -> cython.bint:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def field_text(value: bytes) -> bytes:
    """A header field's value as UTF-8, with its encoded words decoded."""
    value = as_utf8(value)
    if not has_word(value, b"=?"):
        return value
    value = b" ".join(value.split())
    # Plain text, or the bytes of neighbouring words, as a character may straddle two of them.
    runs: list[tuple[bytes | None, list[bytes]]] = [(None, [])]
    done = 0
    start = value.find(b"=?")
    while start >= 0:
        charset, mark, rest = value[start + 2 : start + _LONGEST_LABEL].partition(b"?")
        first = start + len(charset) + 5
        if not mark or rest[:2].lower() not in (b"b?", b"q?"):
            start = value.find(b"=?", start + 2)
            continue
        end = value.find(b"?=", first)
        if end < 0:
            break
        if value[done:start].strip() or not done:
            runs.append((None, [value[done:start]]))
        charset = charset.partition(b"*")[0].lower()
        if runs[-1][0] != charset or charset.startswith(b"iso-2022") or _looks_like_ascii(charset):
            runs.append((charset, []))
        word = value[first:end]
        runs[-1][1].append(from_base64(word)[0] if rest[:1] in b"bB" else a2b_qp(word, header=True))
        done = end + 2
        start = value.find(b"=?", done)
    texts = [
        b"".join(pieces) if charset is None else as_utf8(b"".join(pieces), charset)
        for charset, pieces in runs
    ]
    return b"".join(texts) + value[done:]
