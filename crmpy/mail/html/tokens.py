"""HTML's tokens, cut as the standard cuts them, in time linear in the source."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.html.dom import Document, attribute
from cython.cimports.crmpy.mail.html.entities import unescape
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.html.structs import (
    BLOCK,
    CDATA,
    CHARACTERS,
    COMMENT,
    DOCTYPE,
    END_TAG,
    FINISHED,
    HINTED,
    PICTURE,
    RAW,
    START_TAG,
    TABLE_PART,
    Attribute,
    AttributeRecord,
    Node,
)
from cython.cimports.crmpy.mail.scanning import (
    LINE_GAP,
    WORD_GAP,
    extended,
    find_byte,
    is_blank,
    is_letter,
    lower,
    named,
    starts_with,
)
from cython.cimports.crmpy.mail.text import TextWriter
from cython.cimports.crmpy.native import const_u8p, i32, index, u8, u8p, u32, u64

from crmpy.mail.html import names

ELEMENTS = cython.declare(NameTable, names.ELEMENTS)
ATTRIBUTES = cython.declare(NameTable, names.ATTRIBUTES)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: u8) -> cython.bint:
    return byte <= ord(">") and (byte in (ord(">"), ord("/")) or is_blank(byte))


class Tokenizer:
    """After `advance`, the token is `data[start:end]`; of a comment, that is only its inside.

    Attributes are stored in the document while `keeps_attributes` is set.
    """

    def __init__(self, source: bytes, document: Document | None) -> None:
        self._source = source
        self._document = cython.cast(Document, document)
        # A bytes object ends in a zero, so looking ahead is safe.
        self.data: const_u8p = source
        self.size: index = len(source)
        self.at: index = 0
        self.keeps_attributes = document is not None
        self.in_foreign = document is None
        self._wanted: u64 = 0

    def advance(self) -> i32:
        """Read a token, and return its kind."""
        self.start: index = self.at
        at: index = self.at
        if at >= self.size:
            return FINISHED
        if self.data[at] != ord("<") or not self._opens_markup(at):
            at = find_byte(self.data, ord("<"), at + 1, self.size)
            while at < self.size and not self._opens_markup(at):
                at = find_byte(self.data, ord("<"), at + 1, self.size)
            self.at = at
            self.end: index = at
            return CHARACTERS
        if is_letter(self.data[at + 1]):
            return self._read_tag(at + 1, START_TAG)
        if self.data[at + 1] == ord("/") and is_letter(self.data[at + 2]):
            return self._read_tag(at + 2, END_TAG)
        return self._read_declaration()

    def _opens_markup(self, at: index) -> cython.bint:
        byte: u8 = self.data[at + 1]
        return is_letter(byte) or byte in (ord("/"), ord("!"), ord("?"))

    def _read_declaration(self) -> i32:
        here: const_u8p = self.data + self.start
        if starts_with(here, b"<!--"):
            # In `<!-->`, the opening hyphens also close the comment.
            self.end = self._find_closer(self.start + 2, ord("-"))
            self.start = min(self.start + 4, self.end)
            return COMMENT
        if self.in_foreign and starts_with(here, b"<![cdata["):
            self.end = self._find_closer(self.start + 9, ord("]"))
            self.start = min(self.start + 9, self.end)
            return CDATA
        self.end = find_byte(self.data, ord(">"), self.start + 2, self.size)
        self.at = self.end + 1
        return DOCTYPE if starts_with(here, b"<!doctype") else COMMENT

    def _find_closer(self, at: index, doubled: u8) -> index:
        """Go past the next `-->`, `--!>` or `]]>`, and return where it starts."""
        close: index = find_byte(self.data, ord(">"), at + 2, self.size)
        while close < self.size:
            last: index = close - 1
            if self.data[last] == ord("!") and doubled == ord("-") and last >= at + 4:
                last -= 1
            if self.data[last] == doubled and self.data[last - 1] == doubled:
                self.at = close + 1
                return last - 1
            close = find_byte(self.data, ord(">"), close + 1, self.size)
        self.at = self.size
        return self.size

    def _read_tag(self, at: index, kind: i32) -> i32:
        data: const_u8p = self.data
        size: index = self.size
        name: u64 = named(b"")
        while at < size and not _ends_name(data[at]):
            name = extended(name, lower(data[at]))
            at += 1
        self.name: u64 = name
        self.flags: u32 = ELEMENTS.find(name)
        self.attributes: Attribute = cython.NULL
        self.is_closed = False
        while at < size and data[at] != ord(">"):
            self.is_closed = data[at] == ord("/")
            at += 1
            if _ends_name(data[at - 1]):
                continue
            name = extended(named(b""), lower(data[at - 1]))
            while at < size and data[at] != ord("=") and not _ends_name(data[at]):
                name = extended(name, lower(data[at]))
                at += 1
            while at < size and is_blank(data[at]):
                at += 1
            start: index = at
            end: index = at
            if at < size and data[at] == ord("="):
                at += 1
                while at < size and is_blank(data[at]):
                    at += 1
                if at < size and data[at] in (ord('"'), ord("'")):
                    start = at + 1
                    end = find_byte(data, data[at], start, size)
                    at = end + 1
                else:
                    start = at
                    while at < size and data[at] != ord(">") and not is_blank(data[at]):
                        at += 1
                    end = at
            if self.keeps_attributes and kind == START_TAG:
                self._keep(name, start, end)
        self.at = self.end = min(at + 1, size)
        return kind if at < size else FINISHED

    def _keep(self, name: u64, start: index, end: index) -> i32:
        self._document.attribute_names[name >> 56] = True
        kind: u32 = name == self._wanted if self._wanted else ATTRIBUTES.find(name)
        kept: Attribute = self.attributes
        while kind and kept and kept.name != name:
            kept = kept.next
        if not kind or kept:
            return 0
        self._document.work.spend(prices.ATTRIBUTE)
        self.flags |= kind & HINTED
        kept = cython.cast(Attribute, self._document.allocate(cython.sizeof(AttributeRecord)))
        kept.name = name
        kept.value = self.data + start
        kept.size = end - start
        if find_byte(self.data, ord("&"), start, end) < end:
            decoded: u8p = self._document.allocate(kept.size)
            kept.size = unescape(kept.value, kept.size, decoded, True)
            kept.value = decoded
        kept.next = self.attributes
        self.attributes = kept
        return 0

    def find_attribute(self, node: Node, name: u64) -> Attribute:
        """Any attribute, or null. One that nodes do not keep is read from the start tag again."""
        if ATTRIBUTES.find(name):
            return attribute(node, name)
        self._wanted = name
        self.attributes = cython.NULL
        while node and not self.attributes:
            if not self._document.work.spend(prices.VISIT + prices.REREAD_TAG_BYTE * node.size):
                break
            if node.size:
                self._read_tag(node.text - self.data + 1, START_TAG)
            node = node.repeated
        self._wanted = 0
        found: Attribute = self.attributes
        return found

    def read_raw_text(self) -> cython.void:
        """After the start tag of an element that holds no markup, read its text as the token."""
        data: const_u8p = self.data
        is_script: cython.bint = self.name == named(b"script")
        # In a script, `<!--` and then `<script` make the next end tag part of the text.
        escapes: index = 0
        self.start = self.at
        at: index = self.size if self.name == named(b"plaintext") else self.at
        while at < self.size:
            if data[at] == ord("<"):
                closes: cython.bint = data[at + 1] == ord("/")
                end: index = at + 1 + closes
                name: u64 = named(b"")
                while is_letter(data[end]):
                    name = extended(name, lower(data[end]))
                    end += 1
                if name == self.name and _ends_name(data[end]):
                    if closes and escapes < 2:
                        break
                    escapes = 1 if closes else 2 * (escapes > 0)
                elif is_script and not escapes and starts_with(data + at, b"<!--"):
                    escapes = 1
            elif escapes and starts_with(data + at, b"-->"):
                escapes = 0
            at = at + 1 if escapes else find_byte(data, ord("<"), at + 1, self.size)
        self.at = self.end = at

    def write_plainly(self, kind: i32, writer: TextWriter) -> i32:
        """Write the token's text, with no regard to style."""
        if kind in (START_TAG, END_TAG):
            if self.flags & (BLOCK | TABLE_PART | PICTURE | RAW):
                writer.add_gap(LINE_GAP if self.flags & BLOCK else WORD_GAP)
            if kind == END_TAG or not self.flags & RAW:
                return 0
            self.read_raw_text()
            if self.name in (named(b"script"), named(b"style")):
                return 0
        elif kind not in (CHARACTERS, CDATA):
            return 0
        size: index = self.end - self.start
        if find_byte(self.data, ord("&"), self.start, self.end) == self.end:
            return writer.add(self.data + self.start, size, False)
        decoded = bytearray(size)
        return writer.add(decoded, unescape(self.data + self.start, size, decoded, False), False)


def plain_text(source: bytes) -> bytes:
    """All the text of some HTML, with no regard to style."""
    tokens: Tokenizer = Tokenizer(source, None)
    writer: TextWriter = TextWriter()
    kind: i32 = tokens.advance()
    while kind != FINISHED:
        tokens.write_plainly(kind, writer)
        kind = tokens.advance()
    return writer.since(0)
