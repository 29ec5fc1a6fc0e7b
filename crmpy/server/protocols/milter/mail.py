"""A message as the MTA tells it, and the edits that tag the MTA's own copy."""

from collections import Counter
from collections.abc import Iterator

from kilter.protocol import messages

from crmpy.mail.splice import (
    STATUS_HEADER,
    VERDICT_PREFIX,
    field_spans,
    forged_names,
    verdict_fields,
    with_subject_tag,
)
from crmpy.quarantine.passes import PASS_FIELD
from crmpy.server.policy import ExtraMarks
from crmpy.server.protocols.milter.packets import pack
from crmpy.server.spool import Spool
from crmpy.verdict import SPAM, Verdict

# Postfix reads the whole header again for each field that we have it delete.
MOST_FORGED = 1000
# RFC 5322's longest line.
LONGEST_NAME = 998
# Fields are looked into together, this many bytes at a time.
HEADER_BATCH = 32 << 10
# Some 5,000 recipients, with what Python adds to each.
LONGEST_ENVELOPE = 512 << 10
_COST_OF_A_STRING = 64
_OUR_NAMES = {STATUS_HEADER.lower(), *forged_names(spam_headers=True)}


class MilterMessage:
    """Past `max_size`, the text is only counted."""

    def __init__(self, sender: str, max_size: int, own_space: bool) -> None:
        """With `own_space`, a header's value comes and goes with the space after its colon."""
        self.sender = sender
        self.recipients: list[str] = []
        # Whether `recipients` has them all.
        self.whole_envelope = True
        self.authenticated = False
        self.queue_id = ""
        self.text = Spool()
        self.size = 0
        self._max_size = max_size
        self._own_space = own_space
        self._envelope_size = 0
        self._in_header = True
        self._fields = bytearray()
        self._subject = b""
        self._forged: Counter[bytes] = Counter()

    def add_recipient(self, address: str) -> None:
        self._envelope_size += len(address) + _COST_OF_A_STRING
        self.whole_envelope = self._envelope_size <= LONGEST_ENVELOPE
        if self.whole_envelope:
            self.recipients.append(address)

    def add_field(self, payload: bytes) -> None:
        self._fields += payload[:-1].replace(b"\0", b":" if self._own_space else b": ", 1) + b"\n"
        if len(self._fields) > HEADER_BATCH:
            self._take_fields()

    def add_body(self, payload: bytes) -> None:
        if self._in_header:
            self._in_header = False
            self._take_fields()
            self._add(b"\r\n")
        self._add(payload)

    @property
    def is_too_large(self) -> bool:
        forged = sum(n for name, n in self._forged.items() if name.startswith(VERDICT_PREFIX))
        return self.size > self._max_size or forged > MOST_FORGED

    def edits(self, verdict: Verdict, marks: ExtraMarks) -> Iterator[bytes]:
        """The packets that do to the MTA's copy what `with_verdict` and the tag do to bytes."""
        unwanted = forged_names(marks.spam_headers)
        for name, count in self._forged.items():
            # The last first, since deleting a header renumbers those after it.
            for number in range(count if name.startswith(unwanted) else 0, 0, -1):
                yield pack(messages.ChangeHeader(number, name.decode(), b""), len(name))
        if marks.subject_tag and verdict.label == SPAM:
            yield from self._subject_edit(marks.subject_tag)
        kept = [(PASS_FIELD, marks.pass_token)] if marks.pass_token else []
        for name, value in verdict_fields(verdict, marks.spam_headers) + kept:
            yield pack(messages.AddHeader(name.decode(), b" " * self._own_space + value))

    def _add(self, text: bytes) -> None:
        if self.size <= self._max_size:
            self.text.write(text)
        self.size += len(text)

    def _take_fields(self) -> None:
        fields = bytes(self._fields).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        self._fields.clear()
        self._add(fields)
        for start, end in [] if self._subject else field_spans(fields, b"subject", 1):
            self._subject = fields[start:end]
        for prefix in forged_names(spam_headers=True):
            for start, end in field_spans(fields, prefix):
                name = fields[start : min(end, start + LONGEST_NAME)].partition(b":")[0].lower()
                # A crowd of other names must not shield those that delivery rules read.
                known = name in _OUR_NAMES or name in self._forged
                if name.isascii() and (known or len(self._forged) <= MOST_FORGED):
                    self._forged[name] += 1

    def _subject_edit(self, tag: bytes) -> Iterator[bytes]:
        tagged = with_subject_tag(self._subject, tag)
        if tagged != self._subject:
            name, _, value = tagged.replace(b"\r\n", b"\n").removesuffix(b"\n").partition(b":")
            value = value if self._own_space else value.removeprefix(b" ")
            # With no Subject to change, the MTA adds one.
            yield pack(messages.ChangeHeader(1, name.decode("ascii", "ignore"), value), len(tagged))
