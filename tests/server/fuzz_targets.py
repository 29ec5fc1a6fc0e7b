"""The server's own parsers, for tests/fuzz_targets.py."""

from contextlib import suppress

from crmpy import Verdict
from crmpy.server.policy import ExtraMarks
from crmpy.server.protocols.http.protocol import HttpRefusal, RequestParser
from crmpy.server.protocols.milter.mail import MilterMessage
from crmpy.server.protocols.milter.protocol import Conversation, ProtocolError
from crmpy.server.protocols.replies import with_status_codes
from crmpy.server.protocols.smtp.delivery import came_authenticated


def received(data):
    came_authenticated(data)


def status_codes(data):
    coded = with_status_codes(data)
    assert with_status_codes(coded) == coded


def milter_edits(data):
    with suppress(ProtocolError):
        for result in Conversation(1000).feed(data):
            if isinstance(result, MilterMessage):
                edits = result.edits(Verdict("spam", -9.0), ExtraMarks(True, b"[S]"))
                assert b"X-Spam-Flag" in b"".join(edits)


def http_request(data):
    parser = RequestParser(100)
    with suppress(HttpRefusal):
        for start in range(0, len(data), 50):
            parser.feed(data[start : start + 50])
    assert parser.request.body.size <= 100


TARGETS = {
    http_request: [
        b"POST /a?b=c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nb: c\r\n\r\n"
    ],
    received: [b"Received: from a (b (c))\r\n\tby d (Postfix) with ESMTPSA id 1\r\n\r\n"],
    status_codes: [b"550-no\r\n550 5.1.1 never\r\n250"],
    milter_edits: [
        b"\0\0\0\x0dO\0\0\0\6\0\0\1\xff\0\x1f\xff\xff\0\0\0\2M\0"
        b"\0\0\0\x0bLSubject\0b\0\0\0\0\x0eLX-CRM114-a\0b\0\0\0\0\1E"
    ],
}
