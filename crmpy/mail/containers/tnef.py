"""The body and the files in Outlook's winmail.dat (MS-OXTNEF)."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.mime.parts import Part
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index

from crmpy.mail.containers.rtf import decompressed, rtf_part
from crmpy.mail.mime.charsets import as_utf8, code_page_label
from crmpy.mail.mime.parts import HTML, PLAIN, TNEF, file_part, text_part

_SIGNATURE = b"\x78\x9f\x3e\x22"
# Attributes. A file's start with its rendering.
_PLAIN_BODY, _FILE_DATA, _SHORT_NAME = 0x800C, 0x800F, 0x8010
_RENDERING, _PROPERTIES, _FILE_PROPERTIES, _CODE_PAGE = 0x9002, 0x9003, 0x9005, 0x9007
# Properties. Those from 0x8000 on are followed by a name.
_BODY, _RTF_BODY, _HTML_BODY, _HTML_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE
_FILE_OBJECT, _LONG_NAME = 0x3701, 0x3707
_WANTED = frozenset((_BODY, _RTF_BODY, _HTML_BODY, _HTML_CODE_PAGE, _FILE_OBJECT, _LONG_NAME))
# Types of property, and the sizes of the fixed ones.
_OBJECT, _UNICODE, _SEVERAL = 0x0D, 0x1F, 0x1000
_VARIABLE = (_OBJECT, _UNICODE, 0x1E, 0x102)
_SIZES = {2: 4, 3: 4, 4: 4, 5: 8, 6: 8, 7: 8, 0x0A: 4, 0x0B: 4, 0x14: 8, 0x40: 8, 0x48: 16}
GUID_SIZE = cython.declare(index, 16)


@cython.final
@cython.cclass
class _Stream:
    """Past its end, numbers are 0 and bytes are missing."""

    data: bytes
    at: index

    def __init__(self, data: bytes, at: index) -> None:
        self.data, self.at = data, at

    @cython.cfunc
    def has_more(self) -> cython.bint:
        return self.at < len(self.data)

    @cython.cfunc
    def number(self, size: index) -> index:
        data: const_u8p = self.data
        number: index = 0
        place: index
        for place in range(min(size, len(self.data) - self.at)):
            number |= cython.cast(index, data[self.at + place]) << 8 * place
        self.at += size
        return number

    @cython.cfunc
    def take(self, size: index) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    @cython.cfunc
    def padded(self) -> bytes:
        size: index = self.number(4)
        value: bytes = self.take(size)
        self.at += -size & 3
        return value


def tnef_parts(content: bytes, work: Work) -> list[Part]:
    """The richest form of the body, and then each file."""
    stream: _Stream = _Stream(content if content.startswith(_SIGNATURE) else b"", 6)
    # The attributes and properties of the message, and then of each file. Their numbers differ.
    records: list[dict[int, bytes]] = [{}]
    while stream.has_more() and work.spend(prices.CONTAINER_RECORD):
        is_of_file: cython.bint = stream.number(1) == 2
        attribute: index = stream.number(4) & 0xFFFF
        value: bytes = stream.take(stream.number(4))
        stream.at += 2  # The checksum.
        if attribute == _RENDERING and work.spend(prices.PART):
            records.append({})
        record = records[len(records) - 1 if is_of_file else 0]
        if attribute in (_PROPERTIES, _FILE_PROPERTIES):
            _read_properties(_Stream(value, 4), record, work)
        else:
            record[attribute] = value
    charset = _charset(records[0].get(_CODE_PAGE, b""))
    body: Part = _body(records[0], charset, work)
    return [body] * bool(body.source) + [_file(file, charset, work) for file in records[1:]]


@cython.cfunc
def _read_properties(stream: _Stream, record: dict[int, bytes], work: Work) -> None:
    """Strings are stored in UTF-8 if they came in UTF-16."""
    while stream.has_more() and work.spend(prices.CONTAINER_RECORD):
        kind: index = stream.number(2)
        name: index = stream.number(2)
        if name >= 0x8000:
            stream.at += GUID_SIZE
            if stream.number(4):
                stream.padded()
            else:
                stream.at += 4
        count: index = stream.number(4) if kind & _SEVERAL or kind in _VARIABLE else 1
        kind &= ~_SEVERAL
        if kind not in _VARIABLE and kind not in _SIZES:
            return
        while count and stream.has_more() and work.spend(prices.CONTAINER_RECORD):
            count -= 1
            value: bytes = stream.padded() if kind in _VARIABLE else stream.take(_SIZES[kind])
            if name in _WANTED and name not in record:
                if kind == _UNICODE and work.spend(prices.TEXT_PART):
                    value = as_utf8(b"\xff\xfe" + value)
                record[name] = value[GUID_SIZE:] if kind == _OBJECT else value


@cython.cfunc
def _charset(code_page: bytes) -> bytes:
    return code_page_label(_Stream(code_page, 0).number(4))


@cython.cfunc
def _body(message: dict[int, bytes], charset: bytes, work: Work) -> Part:
    if page := message.get(_HTML_BODY, b"").rstrip(b"\0"):
        return text_part(page, HTML, _charset(message.get(_HTML_CODE_PAGE, b"")) or charset)
    if rtf := decompressed(message.get(_RTF_BODY, b""), work):
        return rtf_part(rtf, work)
    text = message.get(_BODY) or message.get(_PLAIN_BODY, b"")
    return text_part(text.rstrip(b"\0"), PLAIN, charset)


@cython.cfunc
def _file(file: dict[int, bytes], charset: bytes, work: Work) -> Part:
    content = file.get(_FILE_OBJECT) or file.get(_FILE_DATA, b"")
    name = (file.get(_LONG_NAME) or file.get(_SHORT_NAME, b"")).partition(b"\0")[0]
    name = as_utf8(name, charset) if work.spend(prices.PART_HEADER_BYTE * len(name)) else b""
    return file_part(content, name, TNEF if content.startswith(_SIGNATURE) else b"")
