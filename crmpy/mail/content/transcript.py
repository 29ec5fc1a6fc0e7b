"""A page's text as it is drawn: what is seen, and apart from it what is not, and why."""

import cython
from cython.cimports.crmpy.mail import scanning as scan
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.structs import Box
from cython.cimports.crmpy.mail.html import structs as dom
from cython.cimports.crmpy.mail.html.structs import Node
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.mail.text import TextWriter
from cython.cimports.crmpy.native import const_u8p, f32, i32, index, u8, u8p, u32p

# As a share of the font's size. It is that of a narrow font, so that no visible word is cut off.
LETTER_WIDTH = cython.declare(f32, 0.35)
WAYS_OF_HIDING = {
    css.NOT_DISPLAYED: b"not displayed",
    css.TOO_SMALL: b"too small",
    css.CLIPPED: b"clipped",
    css.OFF_PAGE: b"off the page",
    css.TRANSPARENT: b"transparent",
    css.SAME_COLOUR: b"the colour of its background",
}


class Transcript:
    def __init__(self) -> None:
        self.seen = TextWriter()
        self._unseen = TextWriter()
        # Each change of reason, with how much had been written by then, seen and unseen.
        self._changes: list[tuple[int, int, int]] = [(css.SEEN, 0, 0)]
        self._reason: u8 = css.SEEN
        # The bytes written for each reason.
        self._counters = bytearray(4 * (css.SAME_COLOUR + 1))
        self._amounts = cython.cast(u32p, cython.cast(u8p, self._counters))

    def visible(self) -> bytes:
        return self.seen.since(0)

    def unseen(self) -> bytes:
        return self._unseen.since(0)

    def hiding(self) -> dict[bytes, int]:
        """How many bytes were hidden in each way. A title or a comment is not hiding."""
        return {
            way: self._amounts[why] for why, way in WAYS_OF_HIDING.items() if self._amounts[why]
        }

    def is_partial(self) -> bool:
        """Whether some of the text lay past the limit of work."""
        return bool(self._amounts[css.NOT_RENDERED])

    def first_hidden(self) -> bytes:
        for reason, _, start in self._changes:
            if reason >= css.NOT_DISPLAYED:
                return self._unseen.since(start)[: self._amounts[reason]].strip()
        return b""

    def runs(self) -> list[tuple[bytes, str]]:
        """All the text in order, each run with "shown" or "hidden"."""
        seen, unseen = self.visible(), self.unseen()
        ends = [*self._changes[1:], (0, len(seen), len(unseen))]
        return [
            (unseen[start[2] : end[2]], "hidden")
            if start[0]
            else (seen[start[1] : end[1]], "shown")
            for start, end in zip(self._changes, ends, strict=True)
            if start[1:] != end[1:]
        ]

    def add_gap(self, gap: u8, box: Box) -> cython.void:
        """Mark an element's edge. One that is not displayed leaves no gap in what is seen."""
        self._unseen.add_gap(gap)
        if not box.removed:
            self.seen.add_gap(gap)

    def add(self, text: const_u8p, size: index, box: Box) -> i32:
        reason: u8 = box.text_hidden or (css.NOT_DISPLAYED if box.wordless else css.SEEN)
        keeps_lines: cython.bint = box.white_space & css.KEEPS_LINES != 0
        if reason:
            # Letters that are there but cannot be seen look like a space.
            if reason >= css.TRANSPARENT or (box.invisible and not box.removed):
                self.seen.add_gap(scan.WORD_GAP)
            return self._write(text, size, reason, keeps_lines)
        fitting: index = self._fitting(text, size, box)
        self._write(text, fitting, css.SEEN, keeps_lines)
        return (
            self._write(text + fitting, size - fitting, css.CLIPPED, keeps_lines)
            if fitting < size
            else 0
        )

    def _fitting(self, text: const_u8p, size: index, box: Box) -> index:
        """How much of the text has room in a box that clips it."""
        is_one_line: cython.bint = (
            box.white_space == css.NO_WRAP and box.clip_width <= css.WINDOW_WIDTH
        )
        if not box.clipper and not is_one_line:
            return size
        letter: f32 = LETTER_WIDTH * box.font_size
        area: f32 = letter * box.font_size
        room: f32 = box.clipper.room / area if box.clipper else size
        if is_one_line:
            room = min(room, box.clip_width / letter - self.seen.line_size())
        letters: index = 0
        at: index = 0
        while at < size and (letters < room or text[at] & 0xC0 == 0x80):
            letters += text[at] > 32 and text[at] & 0xC0 != 0x80
            at += 1
        if box.clipper:
            box.clipper.room -= letters * area
        end: index = min(size, at + 30) if at else 0
        while at < end and (not scan.is_blank(text[at]) or text[at] & 0xC0 == 0x80):
            at += 1
        while at < size and text[at] & 0xC0 == 0x80:
            at += 1
        return at

    def _write(self, text: const_u8p, size: index, reason: u8, keeps_lines: cython.bint) -> i32:
        seen: index = self.seen.size
        unseen: index = self._unseen.size
        if reason and reason != self._reason:
            self._unseen.add_gap(scan.WORD_GAP)
        (self._unseen if reason else self.seen).add(text, size, keeps_lines)
        added: index = self.seen.size + self._unseen.size - seen - unseen
        self._amounts[reason] += added
        if added and reason != self._reason:
            self._changes.append((reason, seen, unseen))
            self._reason = reason
        return 0

    def add_unseen(self, text: bytes, reason: u8) -> i32:
        self._unseen.add_gap(scan.WORD_GAP)
        return self._write(text, len(text), reason, True)

    def add_unrendered(self, top: Node) -> i32:
        """All the text in an element, with no regard to style."""
        node: Node = top
        while True:
            if node.flags & (dom.BLOCK | dom.TABLE_PART | dom.PICTURE):
                self._unseen.add_gap(scan.LINE_GAP)
            if node.flags & (dom.TEXT | dom.CONDITIONAL) == dom.TEXT:
                self._write(node.text, node.size, css.NOT_RENDERED, False)
            if node.first and node.name not in (named(b"script"), named(b"style")):
                node = node.first
                continue
            while node != top and not node.next:
                node = node.parent
                self._unseen.add_gap(scan.LINE_GAP if node.flags & dom.BLOCK else scan.NO_GAP)
            if node == top:
                return 0
            node = node.next
