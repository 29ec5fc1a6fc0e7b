"""A message in flight with its verdict written in, where only the header is copied."""

from collections.abc import Iterator
from typing import NamedTuple

from crmpy.mail.splice import with_headers, with_subject_tag, with_verdict
from crmpy.quarantine.passes import PASS_FIELD
from crmpy.server.arena import BLOCK
from crmpy.server.policy import ExtraMarks
from crmpy.server.spool import Spool
from crmpy.verdict import SPAM, Verdict


class TaggedMessage(NamedTuple):
    """`header` takes the place of all that `message` has before `body_start`."""

    header: Spool
    message: Spool
    body_start: int

    @property
    def size(self) -> int:
        return self.header.size + self.message.size - self.body_start

    def blocks(self) -> Iterator[bytes]:
        if self.size <= BLOCK:
            yield b"".join([*self.header.blocks(), *self.message.blocks(self.body_start)])
        else:
            yield from self.header.blocks()
            yield from self.message.blocks(self.body_start)


def tagged_header(header: bytes, verdict: Verdict, marks: ExtraMarks) -> bytes:
    if marks.subject_tag and verdict.label == SPAM:
        header = with_subject_tag(header, marks.subject_tag)
    header = with_verdict(header, verdict, marks.spam_headers)
    return (
        with_headers(header, [PASS_FIELD + b": " + marks.pass_token])
        if marks.pass_token
        else header
    )
