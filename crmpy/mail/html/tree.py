"""Building a page's tree by the HTML standard's rules, within the limit of work."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail import scanning as scan
from cython.cimports.crmpy.mail.html import structs as dom
from cython.cimports.crmpy.mail.html.dom import Document, attach, attribute, value_of
from cython.cimports.crmpy.mail.html.entities import unescape
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.html.nesting import OpenElements
from cython.cimports.crmpy.mail.html.structs import Attribute, Node, charp
from cython.cimports.crmpy.mail.html.tokens import Tokenizer
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.mail.text import TextWriter
from cython.cimports.crmpy.native import const_u8p, i32, index, u8p, u32, u64

from crmpy.mail.html import names
from crmpy.mail.html.doctypes import is_quirky

ELEMENTS = cython.declare(NameTable, names.ELEMENTS)


class Tree:
    """Fills in the document. Text past the limit of work goes to `rest`, which is else None."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.rest: TextWriter | None = None
        self._in_body = self._in_form = False
        document.root = self._implied(b"html")
        document.head = self._implied(b"head")
        document.body = self._implied(b"body")
        attach(document.head, document.root, cython.NULL)
        attach(document.body, document.root, cython.NULL)
        self.nesting = OpenElements(document)
        self._tokens = Tokenizer(document.source, document)
        # Parsing may use half of the budget, so that some is left for the styles.
        reserve: index = document.work.left // 2
        kind: i32 = self._tokens.advance()
        while kind != dom.FINISHED and document.work.left > max(reserve, 0):
            if kind == dom.START_TAG:
                self._start()
            elif kind == dom.END_TAG:
                self._end()
            elif kind == dom.COMMENT:
                self._add_comment()
            elif kind != dom.DOCTYPE:
                self._add_text(kind)
            elif not (self._in_body or document.root.size or document.head.first):
                self._read_doctype()
            self._tokens.in_foreign = self.nesting.current.flags & dom.FOREIGN != 0
            kind = self._tokens.advance()
        if kind != dom.FINISHED:
            self._read_rest(kind)

    def _read_doctype(self) -> None:
        if not self.document.doctype:
            self.document.doctype = self._tokens.data[self._tokens.start : self._tokens.end]
            self.document.quirks = is_quirky(self.document.doctype)

    def _read_rest(self, kind: i32) -> i32:
        """Read the rest as plain text, but keep its style sheets: they can hide what came first."""
        self.rest = rest = TextWriter()
        tokens: Tokenizer = self._tokens
        while kind != dom.FINISHED:
            tokens.keeps_attributes = False
            if kind != dom.START_TAG or self.document.work.is_spent():
                tokens.write_plainly(kind, rest)
            elif tokens.name in (named(b"style"), named(b"body"), named(b"html")):
                tokens.at = tokens.start
                tokens.keeps_attributes = True
                tokens.advance()
                if not self._merge():
                    self._fill_raw(self._element())
            else:
                tokens.write_plainly(kind, rest)
            kind = tokens.advance()
        return 0

    def _implied(self, name: charp) -> Node:
        flags: u32 = ELEMENTS.find(named(name)) | dom.IMPLIED
        return self.document.new_node(named(name), flags, cython.cast(const_u8p, name), 0)

    def _element(self) -> Node:
        tokens: Tokenizer = self._tokens
        node: Node = self.document.new_node(
            tokens.name, tokens.flags, tokens.data + tokens.start, tokens.end - tokens.start
        )
        node.attributes = tokens.attributes
        return node

    def _text(self, has_references: cython.bint) -> Node:
        text: const_u8p = self._tokens.data + self._tokens.start
        size: index = self._tokens.end - self._tokens.start
        if has_references and scan.find_byte(text, ord("&"), 0, size) < size:
            decoded: u8p = self.document.allocate(size)
            size = unescape(text, size, decoded, False)
            text = decoded
        return self.document.new_node(0, dom.TEXT, text, size)

    def _add_text(self, kind: i32) -> i32:
        current: Node = self.nesting.current
        if current.flags & dom.FRAME or not self._in_body:
            at: index = self._tokens.start
            while at < self._tokens.end and scan.is_blank(self._tokens.data[at]):
                at += 1
            if at == self._tokens.end:
                return 0
            self._in_body |= current == self.document.body
        if not current.flags & dom.FOREIGN:
            self.nesting.reopen()
        self.nesting.place(self._text(kind == dom.CHARACTERS), self.nesting.current)
        return 0

    def _add_comment(self) -> i32:
        """Outlook shows what is in a conditional comment."""
        if scan.starts_with(self._tokens.data + self._tokens.start, b"[if"):
            node: Node = self._text(False)
            node.flags |= dom.CONDITIONAL
            attach(node, self.nesting.current, cython.NULL)
        return 0

    def _start(self) -> i32:
        name: u64 = self._tokens.name
        flags: u32 = self._tokens.flags
        stack: OpenElements = self.nesting
        while flags & dom.LEAVES_SVG and _holds_foreign(stack.current):
            stack.remove(stack.current)
        if _holds_foreign(stack.current):
            kept: u32 = dom.HINTED | dom.UNDISPLAYED | dom.PICTURE
            kept |= dom.RAW if flags & dom.METADATA else 0
            kept |= dom.SCOPE | dom.SPECIAL if name == named(b"foreignobject") else 0
            flags = flags & kept | dom.FOREIGN | (dom.UNDISPLAYED if flags & dom.SVG_UNDRAWN else 0)
        elif self._merge() or (name == named(b"noscript") and not self._in_body):
            return 0
        elif flags & dom.TABLE_PART:
            return self._start_table_part()
        elif name == named(b"form") and self._in_form:
            return 0
        elif not flags & dom.METADATA:
            self._in_body |= stack.current == self.document.body
            self._make_way(name, flags)
            flags |= dom.FOREIGN if name in (named(b"svg"), named(b"math")) else 0
        node: Node = self._element()
        node.flags = flags
        self._in_form |= name == named(b"form")
        if not self._in_body and stack.current == self.document.body:
            attach(node, self.document.head, cython.NULL)
        elif stack.current.flags & dom.FRAME and (flags & dom.METADATA or name == named(b"form")):
            attach(node, stack.current, cython.NULL)
            flags |= dom.VOID if name == named(b"form") else 0
        else:
            stack.place(node, stack.current)
        if flags & dom.VOID or (flags & dom.FOREIGN and self._tokens.is_closed):
            return 0
        if flags & dom.RAW:
            return self._fill_raw(node)
        stack.push(node)
        if flags & dom.FORMATTING:
            stack.activate(node)
        return 0

    def _merge(self) -> cython.bint:
        """Whether the tag opens nothing. Each html and body tag adds its attributes to the one."""
        tokens: Tokenizer = self._tokens
        node: Node = self.document.body
        if tokens.name == named(b"html"):
            node = self.document.root
        elif tokens.name == named(b"head"):
            node = self.document.head
        elif tokens.name != node.name:
            return tokens.name in (named(b"frame"), named(b"frameset"))
        if self.nesting.find(named(b"template"), 0) or (
            node == self.document.head and self._in_body
        ):
            return True
        self._in_body |= node == self.document.body
        if node.flags & dom.IMPLIED:
            node.text, node.size = tokens.data + tokens.start, tokens.end - tokens.start
        else:
            last: Node = node
            while last.repeated and self.document.work.spend(prices.VISIT):
                last = last.repeated
            last.repeated = self._element()
        node.flags = (node.flags | tokens.flags) & ~dom.IMPLIED
        while tokens.attributes:
            added: Attribute = tokens.attributes
            tokens.attributes = added.next
            if not attribute(node, added.name):
                added.next, node.attributes = node.attributes, added
        return True

    def _make_way(self, name: u64, flags: u32) -> i32:
        """Close what this start tag ends, and reopen the formatting that it continues."""
        stack: OpenElements = self.nesting
        if flags & dom.TABLE:
            around: Node = stack.nearest(dom.FRAME | dom.MARKER)
            if around and around.flags & dom.FRAME:
                stack.close(stack.nearest(dom.TABLE))
            if not self.document.quirks:
                stack.close(self._paragraph())
            return 0
        if flags & dom.CLOSES_P:
            if name == named(b"li"):
                stack.close_item(name, name)
            elif name in (named(b"dd"), named(b"dt")):
                stack.close_item(named(b"dd"), named(b"dt"))
            stack.close(self._paragraph())
            if flags & stack.current.flags & dom.HEADING:
                stack.close(stack.current)
            return 0
        if name in (named(b"a"), named(b"nobr")):
            earlier: Node = stack.find_active(name)
            if earlier:
                stack.end_formatting(earlier)
                stack.deactivate(earlier)
                if earlier.flags & dom.OPEN:
                    stack.remove(earlier)
        elif name == named(b"button"):
            stack.close(stack.find(name, dom.SCOPE))
        elif name in (named(b"input"), named(b"select")):
            stack.close(stack.find(named(b"select"), dom.SCOPE))
        elif name in (named(b"option"), named(b"optgroup")):
            stack.close(stack.current if stack.current.name == named(b"option") else cython.NULL)
        return 0 if flags & dom.RAW else stack.reopen()

    def _paragraph(self) -> Node:
        return self.nesting.find_outside(named(b"p"), named(b"button"), 0)

    def _start_table_part(self) -> i32:
        stack: OpenElements = self.nesting
        flags: u32 = self._tokens.flags
        holders: u32 = dom.TABLE
        holders |= dom.FRAME if flags & dom.CELL else dom.SECTION if flags & dom.ROW else 0
        holder: Node = stack.nearest(holders | dom.METADATA)
        if not holder or not holder.flags & holders:
            return 0
        stack.close(holder.inner)
        if not flags & (dom.FRAME | dom.MARKER):
            return 0
        if flags & (dom.ROW | dom.CELL) and holder.flags & dom.TABLE:
            stack.enter(self._implied(b"tbody"))
        if flags & dom.CELL and not holder.flags & dom.ROW:
            stack.enter(self._implied(b"tr"))
        stack.enter(self._element())
        return 0

    def _fill_raw(self, node: Node) -> i32:
        self._tokens.read_raw_text()
        text: Node = self._text(node.name in (named(b"title"), named(b"textarea")))
        attach(text, node, cython.NULL)
        if node.name == named(b"style") and not self.nesting.find(named(b"template"), 0):
            self.document.work.spend(prices.SHEET)
            if value_of(node, named(b"type")).lower() in (b"", b"text/css"):
                self.document.sheets.append(
                    (value_of(node, named(b"media")), text.text[: text.size])
                )
        return 0

    def _end(self) -> i32:
        stack: OpenElements = self.nesting
        name: u64 = self._tokens.name
        flags: u32 = self._tokens.flags
        node: Node = stack.current
        while node.flags & dom.FOREIGN and node.name != name:
            self.document.work.spend(prices.VISIT)
            node = node.outer
        if node.flags & dom.FOREIGN:
            stack.close(node)
        elif flags & dom.FORMATTING and stack.find_active(name):
            stack.end_formatting(stack.find_active(name))
        elif flags & (dom.TABLE | dom.TABLE_PART):
            stack.close(stack.find(name, dom.TABLE | dom.METADATA))
        elif flags & dom.HEADING:
            node = stack.nearest(dom.HEADING | dom.SCOPE)
            stack.close(node if node.flags & dom.HEADING else cython.NULL)
        elif name == named(b"p") and self._paragraph():
            stack.close(self._paragraph())
        elif name in (named(b"p"), named(b"br")):
            node = self._implied(b"p") if name == named(b"p") else self._implied(b"br")
            stack.place(node, stack.current)
        elif name == named(b"li"):
            stack.close(stack.find_outside(name, named(b"ul"), named(b"ol")))
        elif name == named(b"form"):
            node = stack.find(name, dom.SCOPE) if self._in_form else cython.NULL
            self._in_form = False
            if node:
                stack.close(stack.current if stack.current.name == named(b"p") else cython.NULL)
                stack.remove(node)
        elif name == named(b"template"):
            stack.close(stack.find(name, 0))
        elif name not in (named(b"body"), named(b"html")):
            is_block: cython.bint = flags & (dom.SPECIAL | dom.CLOSES_P) != 0
            stack.close(stack.find(name, dom.SCOPE if is_block else dom.SPECIAL))
        return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _holds_foreign(node: Node) -> cython.bint:
    return node.flags & (dom.FOREIGN | dom.SCOPE) == dom.FOREIGN
