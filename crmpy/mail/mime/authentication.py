"""What the last receiver found when it checked a message: Authentication-Results (RFC 8601).

A sender can write such fields too, and parts of the receiver's own, which quote the envelope and
the signatures. So a failure is looked for widely, and a pass is believed narrowly.
"""

import cython
from cython.cimports.crmpy.mail.mime.header import (
    colon_of,
    ends_header,
    field_end,
    first_field,
    is_named,
    next_named,
    past_quoted,
)
from cython.cimports.crmpy.mail.scanning import find_byte, is_blank, starts_with
from cython.cimports.crmpy.native import const_u8p, index

from crmpy.mail.mime.header import with_line_feeds

MOST_DOMAINS = cython.declare(index, 16)
LONGEST_DOMAIN = cython.declare(index, 253)
# iCloud names a different server in each of its fields.
_ICLOUD = b".icloud.com"


@cython.final
@cython.cclass
class _ResultScanner:
    """The words of one field's value, with its comments skipped."""

    text: const_u8p
    at: index
    end: index
    # Once a quote or a comment fails to close, later ones are plain text. That keeps this linear.
    is_balanced: cython.bint

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_quoted(self) -> cython.void:
        closed: index = past_quoted(self.text, self.end, self.at) if self.is_balanced else 0
        self.is_balanced = closed > 0
        self.at = closed or self.at + 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_blanks(self) -> cython.void:
        while self.at < self.end and (is_blank(self.text[self.at]) or self.text[self.at] in b"("):
            if self.text[self.at] == ord("("):
                self.skip_quoted()
            else:
                self.at += 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def take(self, word: const_u8p, length: index) -> cython.bint:
        """Go past this lower-case text, if it comes next."""
        self.skip_blanks()
        found: cython.bint = self.at + length <= self.end and starts_with(
            self.text + self.at, cython.cast("char *", word)
        )
        self.at += length * found
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def take_result(self, result: const_u8p, length: index) -> cython.bint:
        """After a method's name, go past its version, `=` and this result, if that is the one."""
        start: index = self.at
        if self.take(b"/", 1):
            self.take(b"1", 1)
        found: cython.bint = self.take(b"=", 1) and self.take(result, length)
        found = found and (self.at == self.end or self.text[self.at] in b" \t\r\n;(")
        self.at = self.at if found else start
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def take_failure(self) -> cython.bint:
        return (
            self.take_result(b"fail", 4)
            or self.take_result(b"softfail", 8)
            or self.take_result(b"hardfail", 8)
        )

    @cython.cfunc
    @cython.exceptval(check=False)
    def skip_word(self) -> cython.void:
        while self.at < self.end and self.text[self.at] not in b" \t\r\n\f;(":
            if self.text[self.at] == ord('"'):
                self.skip_quoted()
            else:
                self.at += 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def has_word(self) -> cython.bint:
        """Whether another word comes before the next semicolon."""
        self.skip_blanks()
        return bool(self.at < self.end and self.text[self.at] != ord(";"))

    @cython.cfunc
    @cython.exceptval(check=False)
    def next_result(self) -> cython.bint:
        while self.has_word():
            self.skip_word()
        self.at += self.at < self.end
        return bool(self.at < self.end)

    @cython.cfunc
    def name(self) -> bytes:
        """The next word in lower case, without quotes. Of an address, only the domain."""
        self.skip_blanks()
        first: index = self.at
        self.skip_word()
        last: index = self.at
        while last > first and self.text[last - 1] in b'".':
            last -= 1
        start: index = last
        while start > first and self.text[start - 1] not in b'@"':
            start -= 1
        name: bytes = self.text[max(start, last - LONGEST_DOMAIN) : last]
        return name.lower()


@cython.final
@cython.cclass
class Authentication:
    """`dmarc_failed` tells whether From is forged, by its domain's own policy.
    `has_failure` tells whether a DKIM signature or SPF failed, if only softly.

    `dmarc`, `dkim` and `spf` list the domains that passed each check, in lower case. Where no
    receiver writes the field, these are only the sender's claims.
    """

    dmarc_failed = cython.declare(cython.bint, visibility="readonly")
    has_failure = cython.declare(cython.bint, visibility="readonly")
    dmarc = cython.declare(list, visibility="readonly")
    dkim = cython.declare(list, visibility="readonly")
    spf = cython.declare(list, visibility="readonly")
    _receiver: bytes | None
    _takes_passes: cython.bint

    def __init__(self, message: bytes) -> None:
        message = with_line_feeds(message)
        text: const_u8p = message
        size: index = len(message)
        self.dmarc, self.dkim, self.spf = [], [], []
        self._takes_passes = True
        # Fields before this offset are an earlier receiver's, whose failure a later pass overrules.
        overruled: index = 0
        line: index = first_field(text, size)
        while not ends_header(text, size, line):
            end: index = field_end(text, size, line)
            if is_named(text, size, line, b"authentication-results"):
                if line >= overruled:
                    self._read_field(text, colon_of(text, size, line) + 1, end)
            elif self._receiver is not None and is_named(text, size, line, b"received"):
                self._takes_passes = False
                if self.dmarc and not overruled:
                    # A receiver that appends its field puts it below all that the sender wrote.
                    overruled = max(next_named(text, size, end, b"from"), 1)
            elif is_named(text, size, line, b"from"):
                self._takes_passes = False
            line = end
        if self.dmarc_failed:
            self.dmarc = []

    @cython.cfunc
    def _read_field(self, text: const_u8p, start: index, end: index) -> None:
        words: _ResultScanner = _ResultScanner.__new__(_ResultScanner)
        words.text, words.at, words.end, words.is_balanced = text, start, end, True
        receiver: bytes = words.name()
        if ord("=") in receiver:
            # Microsoft names no server, and starts with a result.
            receiver, words.at = b"", start
        elif receiver.endswith(_ICLOUD):
            receiver = _ICLOUD
        if self._receiver is None:
            self._receiver = receiver
        is_same: cython.bint = receiver == self._receiver
        is_believed: cython.bint = self._takes_passes and is_same
        checks: index = 0
        has_spf: cython.bint = False
        while True:
            if words.take(b"dmarc", 5):
                checks += 1
                self.dmarc_failed |= words.take_result(b"fail", 4)
                if is_believed:
                    _note_pass(words, self.dmarc, b"header.from", b"d")
            elif words.take(b"dkim", 4):
                checks += 1
                self.has_failure |= is_same and words.take_failure()
                if is_believed:
                    _note_pass(words, self.dkim, b"header.d", b"header.i")
            elif words.take(b"spf", 3):
                has_spf = True
                self.has_failure |= is_same and words.take_failure()
                if is_believed:
                    _note_pass(words, self.spf, b"smtp.mailfrom", b"smtp.mail")
            if not words.next_result():
                break
        # A receiver that reports SPF beside another check has no more to say.
        self._takes_passes &= bool(receiver) and not (has_spf and checks)
        self.dmarc_failed |= _has_swallowed_failure(words, start)


@cython.cfunc
def _note_pass(words: _ResultScanner, domains: list[bytes], best: bytes, other: bytes) -> None:
    """If the method passed, note the domain in its `best` property, or else in the `other`."""
    if len(domains) == MOST_DOMAINS or not words.take_result(b"pass", 4):
        return
    domain: bytes = b""
    while words.has_word():
        start: index = words.at
        if words.take(best, len(best)) and words.take(b"=", 1):
            domain = words.name()
            break
        words.at = start
        if not domain and words.take(other, len(other)) and words.take(b"=", 1):
            domain = words.name()
        else:
            words.at = start
            words.skip_word()
    if domain and domain not in domains:
        domains.append(domain)


@cython.cfunc
@cython.exceptval(check=False)
def _has_swallowed_failure(words: _ResultScanner, start: index) -> cython.bint:
    """Look again, ignoring comments and quotes: the sender's text in the field may open one."""
    words.is_balanced = False
    words.at = find_byte(words.text, ord(";"), start, words.end) + 1
    while words.at < words.end:
        if words.take(b"dmarc", 5) and words.take_result(b"fail", 4):
            while words.has_word():
                if words.take(b"header.from", 11):
                    return True
                words.skip_word()
        words.at = find_byte(words.text, ord(";"), words.at, words.end) + 1
    return False
