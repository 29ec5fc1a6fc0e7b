"""HTML as the text that a reader sees, the text that is hidden, its links and its tags."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail import scanning as scan
from cython.cimports.crmpy.mail.content.links import unwrapped
from cython.cimports.crmpy.mail.content.transcript import Transcript
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.boxes import lay_out, open_window
from cython.cimports.crmpy.mail.css.cascade import Style
from cython.cimports.crmpy.mail.css.structs import Box, BoxRecord
from cython.cimports.crmpy.mail.html import structs as dom
from cython.cimports.crmpy.mail.html.dom import Document, attribute, tag_name, value_of
from cython.cimports.crmpy.mail.html.structs import Attribute, Node
from cython.cimports.crmpy.mail.html.tokens import plain_text
from cython.cimports.crmpy.mail.html.tree import Tree
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, i32, index, u8, u8p, u32, u64
from cython.cimports.libc.string import memcpy

TAG_BYTES = cython.declare(index, 1000)
# An ordinary head has no more tags than this, and a longer one must not crowd out the body's.
MOST_HEAD_TAGS = cython.declare(index, 12)
MOST_PICTURES = cython.declare(index, 40)
MOST_LINKS = cython.declare(index, 400)
LONGEST_LABEL = cython.declare(index, 200)
# Twice what the parser allows, as moving elements about can add to it.
DEEPEST = cython.declare(index, 1024)


@cython.final
@cython.cclass
class RenderedPage:
    """`links` has each visible link's (target, text); a picture's has None for its text.

    `tags` is what the first visible tags say, and `markup_size` is the size of them all.
    """

    transcript = cython.declare(Transcript, visibility="readonly")
    links = cython.declare(list, visibility="readonly")
    tags = cython.declare(bytes, visibility="readonly")
    markup_size = cython.declare(index, visibility="readonly")
    has_script = cython.declare(cython.bint, visibility="readonly")
    _tree: Tree
    _style: Style
    _work: Work
    _tags: bytearray
    _base: bytes
    _tags_size: index
    _head_tags: index
    _pictures: index
    _shown_pictures: index
    _depth: index

    def __init__(self, source: bytes, work: Work) -> None:
        work.spend(prices.PAGE)
        document: Document = Document(source, work)
        self._work = work
        self._tree = Tree(document)
        self._style = Style(document)
        self.transcript = Transcript()
        self.links = []
        self._base = b""
        self._tags = bytearray(TAG_BYTES)
        self._add_tag(document.doctype, len(document.doctype))
        window = cython.declare(BoxRecord)
        open_window(cython.address(window))
        self._draw(document.root, cython.address(window), {})
        if self._tree.rest is not None:
            self.transcript.add_unseen(self._tree.rest.since(0), css.NOT_RENDERED)
        self.tags = cython.cast(u8p, self._tags)[: self._tags_size]

    def rules(self) -> list[tuple[bytes, bytes]]:
        """The (selectors, declarations) of the rules that matched an element."""
        return self._style.sheets.rules

    def unclosed(self) -> list[bytes]:
        """The names of the elements that were left open or active, innermost first."""
        names: list[bytes] = []
        node: Node = self._tree.nesting.current
        while node != self._tree.document.body:
            names.append(tag_name(node))
            node = node.outer
        node = self._tree.nesting.latest
        while node:
            names += [] if node.flags & dom.OPEN else [tag_name(node)]
            node = node.earlier
        return names

    @cython.cfunc
    def _draw(self, node: Node, parent: Box, variables: dict[bytes, bytes]) -> i32:
        record = cython.declare(BoxRecord)
        box: Box = cython.address(record)
        style: Style = self._style
        style.present = 0
        is_spacer: cython.bint = (
            node.flags & (dom.CELL | dom.GENERATES) == dom.CELL and not node.first
        )
        if not parent.removed and not is_spacer and not self._work.is_spent():
            style.compute(node, css.ITSELF, variables)
            variables = style.variables
        # Unseen text never counts for a message, so an unknown selector gains a sender nothing.
        is_doubtful: cython.bint = node.flags & dom.DOUBTFUL != 0 and not parent.removed
        if is_doubtful or self._work.is_spent() or self._depth == DEEPEST:
            return self.transcript.add_unrendered(node)
        lay_out(box, parent, node, style)
        if node.flags & dom.FOREIGN:
            is_text: cython.bint = node.name in (named(b"text"), named(b"foreignobject"))
            box.wordless = not is_text and (parent.wordless or node.name == named(b"svg"))
        self._note_tag(node, box)
        gap: u8 = _gap(node, box)
        self.transcript.add_gap(gap, box)
        was_quoted: cython.bint = self.transcript.seen.quoted
        self.transcript.seen.quoted |= node.name == named(b"blockquote")
        start: index = self.transcript.seen.size
        shown_pictures: index = self._shown_pictures
        place: index = len(self.links)
        if node.attributes or node.flags & dom.PICTURE:
            self._note_sources(node, box)
        if node.flags & dom.GENERATES:
            self._generate(node, box, css.BEFORE, variables)
        self._depth += 1
        self._draw_children(node, box, variables)
        self._depth -= 1
        if node.flags & dom.GENERATES:
            self._generate(node, box, css.AFTER, variables)
        if node.name == named(b"a") and (
            self.transcript.seen.size > start or self._shown_pictures > shown_pictures
        ):
            label = self.transcript.seen.since(
                max(start, self.transcript.seen.size - LONGEST_LABEL)
            )
            target = value_of(node, named(b"href")) or value_of(node, named(b"xlink:href"))
            self._add_link(place, target, label)
        self.transcript.add_gap(gap, box)
        self.transcript.seen.quoted = was_quoted
        return 0

    @cython.cfunc
    def _draw_children(self, node: Node, box: Box, variables: dict[bytes, bytes]) -> i32:
        if box.removed and node.name in (named(b"script"), named(b"style")):
            self.has_script |= node.name == named(b"script")
            return 0
        shut = cython.declare(BoxRecord)
        others: Box = box
        only: Node = cython.NULL
        is_shut: cython.bint = node.name == named(b"details") and not attribute(
            node, named(b"open")
        )
        if is_shut or node.name == named(b"select") or node.flags & dom.CHILDLESS:
            only = _shown_child(node, named(b"summary") if is_shut else named(b"option"))
            shut = box[0]
            others = cython.address(shut)
            others.removed = others.box_hidden = others.text_hidden = (
                box.removed or css.NOT_DISPLAYED
            )
        child: Node = node.first
        while child:
            if not child.flags & dom.TEXT:
                self._draw(child, box if child == only else others, variables)
            elif not child.flags & dom.CONDITIONAL:
                if self._work.is_spent():
                    self.transcript.add_unrendered(child)
                else:
                    self.transcript.add(child.text, child.size, others)
            else:
                comment: bytes = child.text[: child.size]
                if self._work.spend(prices.CONDITIONAL_COMMENT) and comment.find(b"<xml") < 0:
                    self.transcript.add_unseen(
                        plain_text(comment.partition(b">")[2]), css.NOT_CONTENT
                    )
            child = child.next
        return 0

    @cython.cfunc
    def _generate(self, node: Node, parent: Box, target: u32, variables: dict[bytes, bytes]) -> i32:
        """The text that a style sheet puts before or after an element."""
        record = cython.declare(BoxRecord)
        self._style.compute(node, target, variables)
        if (
            self._style.present >> css.CONTENT & 1
            and not parent.removed
            and not node.flags & dom.VOID
        ):
            text: bytes = self._style.content
            self._work.spend(prices.GENERATED_BYTE * len(text))
            lay_out(cython.address(record), parent, cython.NULL, self._style)
            if not self._work.is_spent():
                self.transcript.add(text, len(text), cython.address(record))
        return 0

    @cython.cfunc
    def _note_tag(self, node: Node, box: Box) -> i32:
        if box.removed == css.NOT_CONTENT and self._head_tags < MOST_HEAD_TAGS:
            self._head_tags += 1
        elif box.box_hidden:
            return 0
        else:
            # Six bytes stand for its end tag.
            self.markup_size += node.size + 6 * (node.size > 0)
        if self._tags_size == TAG_BYTES or not node.size or (box.text_hidden and not box.removed):
            return 0
        if node.name != named(b"a"):
            return self._add_tag(node.text, node.size - 1)
        tag: bytes = _with_target(node.text[: node.size - 1], value_of(node, named(b"href")))
        return self._add_tag(tag, len(tag))

    @cython.cfunc
    def _add_tag(self, text: const_u8p, size: index) -> i32:
        size = min(size, TAG_BYTES - self._tags_size)
        memcpy(cython.cast(u8p, self._tags) + self._tags_size, text, size)
        self._tags_size += size
        return 0

    @cython.cfunc
    def _note_sources(self, node: Node, box: Box) -> i32:
        if node.name == named(b"base"):
            self._base = self._base or value_of(node, named(b"href"))[:LONGEST_LABEL]
        elif node.name == named(b"meta"):
            delay, _, target = value_of(node, named(b"content")).partition(b"=")
            if delay[:1].isdigit() and delay.lower().rstrip().endswith(b"url"):
                self._add_link(len(self.links), target.strip(b"'\" "), b"")
        elif box.box_hidden:
            return 0
        elif node.name == named(b"form"):
            self._add_link(len(self.links), value_of(node, named(b"action")), b"")
        elif node.name == named(b"area"):
            self._add_link(len(self.links), value_of(node, named(b"href")), b"")
        elif node.flags & dom.PICTURE or (
            node.flags & dom.FOREIGN and box.wordless and not node.first
        ):
            self._shown_pictures += not (
                _is_speck(node, named(b"width")) or _is_speck(node, named(b"height"))
            )
            source: Attribute = attribute(node, named(b"src"))
            if source and self._pictures < MOST_PICTURES:
                self._pictures += 1
                self.links.append((source.value[: min(source.size, 10 * LONGEST_LABEL)], None))
        return 0

    @cython.cfunc
    def _add_link(self, place: index, target: bytes, label: bytes) -> i32:
        if target and len(self.links) < MOST_LINKS:
            if self._base and b":" not in target:
                target = self._base.rstrip(b"/") + b"/" + target.lstrip(b"/")
            self.links.insert(place, (target, label))
        return 0


@cython.cfunc
def _with_target(tag: bytes, link: bytes) -> bytes:
    """A link's tag as it was before it was rewritten."""
    target: bytes = unwrapped(link)
    if target is link:
        return tag
    return tag.replace(link, target).replace(link.replace(b"&", b"&amp;"), target)


@cython.cfunc
@cython.exceptval(check=False)
def _gap(node: Node, box: Box) -> u8:
    """What parts the element's words from those around it."""
    if box.display >= css.AS_TABLE or node.name == named(b"br"):
        return scan.LINE_GAP
    if box.display == css.AS_CELL or node.flags & dom.PICTURE:
        return scan.WORD_GAP
    # Spans may spell out one word between them, but columns and buttons do not.
    is_apart: cython.bint = box.display == css.AS_INLINE_BLOCK and node.name != named(b"span")
    return scan.WORD_GAP if is_apart or box.display == css.AS_NONE else scan.NO_GAP


@cython.cfunc
@cython.exceptval(check=False)
def _shown_child(node: Node, name: u64) -> Node:
    """The summary of closed details, or the chosen option of a menu."""
    shown: Node = cython.NULL
    child: Node = cython.NULL if node.flags & dom.CHILDLESS else node.first
    while child:
        if child.name == name and (not shown or attribute(child, named(b"selected"))):
            shown = child
        child = child.next
    return shown


@cython.cfunc
@cython.exceptval(check=False)
def _is_speck(node: Node, side: u64) -> cython.bint:
    size: Attribute = attribute(node, side)
    if not size or not size.size or not scan.is_digit(size.value[0]):
        return False
    return size.value[0] <= ord("2") and (size.size == 1 or scan.is_letter(size.value[1]))
