"""The milter conversation, as bytes in and bytes out.

kilter.protocol writes our packets. It does not read the MTA's: it fails on a UTF-8 address.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from email.utils import formatdate

from kilter.protocol import messages
from kilter.protocol.buffer import SimpleBuffer
from kilter.protocol.messages import ActionFlags, ProtocolFlags

from crmpy.mail.splice import (
    STATUS_HEADER,
    VERDICT_PREFIX,
    field_spans,
    status_value,
    with_subject_tag,
)
from crmpy.verdict import SPAM, Verdict

LARGEST_PACKET = 16 << 20
LARGEST_HEADER = 64 << 20
# Postfix reads the whole header again for each field that we have it delete.
MOST_FORGED = 1000

_PACKET_START = struct.Struct("!Ic")
_ACTIONS = ActionFlags.ADD_HEADERS | ActionFlags.CHANGE_HEADERS
# Each event that we can do without answering. MAIL is answered, which makes the MTA send it at
# once: a server that is stopping then knows of the message in flight.
_NO_REPLY = {
    b"C": ProtocolFlags.NR_CONNECT,
    b"H": ProtocolFlags.NR_HELO,
    b"R": ProtocolFlags.NR_RECIPIENT,
    b"T": ProtocolFlags.NR_DATA,
    b"L": ProtocolFlags.NR_HEADER,
    b"N": ProtocolFlags.NR_END_OF_HEADERS,
    b"B": ProtocolFlags.NR_BODY,
    b"U": ProtocolFlags.NR_UNKNOWN,
}
_WANTED = sum(_NO_REPLY.values()) | ProtocolFlags.HEADER_LEADING_SPACE | ProtocolFlags.NO_UNKNOWN


class ProtocolError(Exception):
    pass


def pack(message: messages.Message, text_size: int = 0) -> bytes:
    buffer = SimpleBuffer(256 + text_size)
    message.pack(buffer)
    return buffer[:].tobytes()


def refusal(reply: bytes) -> bytes:
    """Has the MTA give its client this SMTP reply."""
    return pack(messages.ReplyCode(reply + b"\0"))


CONTINUE = pack(messages.Continue())
DISCARD = pack(messages.Discard())


class Mail:
    """A message as the MTA tells it. Past `max_size`, the body is only counted."""

    def __init__(self, sender: str) -> None:
        self.sender = sender
        self.recipients: list[str] = []
        self.fields: list[bytes] = []
        self.body: list[bytes] = []
        self.size = 0
        self.forged = 0
        self.queue_id = ""
        self.received = b""
        # Whether a header's value comes and goes with the space after its colon.
        self.own_space = False

    def header(self) -> bytes:
        return b"".join(self.fields).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")

    def text(self, header: bytes) -> bytes:
        return b"".join([self.received, header, b"\r\n", *self.body])

    def edits(self, header: bytes, verdict: Verdict, subject_tag: bytes) -> bytes:
        """The packets that do to the MTA's copy what `with_verdict` and the tag do to bytes."""
        forged = Counter(
            header[start : header.index(b":", start)].lower().decode("ascii", "ignore")
            for start, _ in field_spans(header, VERDICT_PREFIX)
        )
        # The last first, since deleting a header renumbers those after it.
        packets = [
            pack(messages.ChangeHeader(number, name, b""), len(name))
            for name, count in forged.items()
            for number in range(count, 0, -1)
        ]
        if subject_tag and verdict.label == SPAM:
            packets += self._subject_edit(header, subject_tag)
        value = b" " * self.own_space + status_value(verdict)
        packets.append(pack(messages.AddHeader(STATUS_HEADER.decode(), value)))
        return b"".join(packets)

    def _subject_edit(self, header: bytes, tag: bytes) -> list[bytes]:
        tagged = with_subject_tag(header, tag)
        if tagged == header:
            return []
        start, end = field_spans(tagged, b"subject")[0]
        name, _, value = tagged[start : end - 2].replace(b"\r\n", b"\n").partition(b":")
        value = value if self.own_space else value.removeprefix(b" ")
        # With no Subject to change, the MTA adds one.
        return [pack(messages.ChangeHeader(1, name.decode(), value), end - start)]


class Conversation:
    """One connection from the MTA, which may carry many messages."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._buffer = bytearray()
        self._answered: set[bytes] | None = None
        self._own_space = False
        self._macros: dict[bytes, bytes] = {}
        self._helo = b"unknown"
        self.mail: Mail | None = None
        self.finished = False

    def feed(self, data: bytes) -> Iterator[bytes | Mail]:
        """Replies to send, and whole messages to answer."""
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _PACKET_START.size:
            size, kind = _PACKET_START.unpack_from(buffer)
            if not 0 < size <= LARGEST_PACKET:
                raise ProtocolError("a packet's length is impossible")
            if len(buffer) < size + 4:
                return
            payload = bytes(buffer[5 : size + 4])
            del buffer[: size + 4]
            if result := self._take(kind, payload):
                yield result

    def _take(self, kind: bytes, payload: bytes) -> bytes | Mail | None:
        if kind == b"O":
            return self._negotiate(payload)
        if self._answered is None:
            raise ProtocolError("it did not start by negotiating")
        if kind in b"LBRE":
            mail = self._current()
            self._collect(mail, kind, payload)
            if kind == b"E":
                return self._complete(mail)
        elif kind == b"D":
            words = payload[1:].split(b"\0")
            for name, value in zip(words[::2], words[1::2], strict=False):
                if name in (b"i", b"j", b"_"):
                    self._macros[name] = value
        elif kind == b"H":
            self._helo = payload.partition(b"\0")[0]
        elif kind == b"M":
            self.mail = Mail(_address(payload))
        elif kind in b"AKQ":
            self.mail, self.finished = None, kind == b"Q"
        elif kind not in _NO_REPLY:
            raise ProtocolError("a packet is of no known kind")
        return CONTINUE if kind in self._answered else None

    def _negotiate(self, payload: bytes) -> bytes:
        if len(payload) < 12:
            raise ProtocolError("the negotiation is cut short")
        version, actions, offered = struct.unpack_from("!III", payload)
        if _ACTIONS & actions != _ACTIONS:
            raise ProtocolError("the MTA does not let us edit headers")
        agreed = offered & int(_WANTED)
        self._answered = {
            b"M",
            *(kind for kind, flag in _NO_REPLY.items() if not agreed & int(flag)),
        }
        self._own_space = bool(agreed & ProtocolFlags.HEADER_LEADING_SPACE)
        return pack(messages.Negotiate(min(version, 6), _ACTIONS, ProtocolFlags(agreed)))

    def _current(self) -> Mail:
        if self.mail is None:
            raise ProtocolError("a message came before its sender")
        return self.mail

    def _collect(self, mail: Mail, kind: bytes, payload: bytes) -> None:
        if kind == b"L":
            colon = b":" if self._own_space else b": "
            mail.fields.append(field := payload[:-1].replace(b"\0", colon, 1) + b"\n")
            mail.size += len(field)
            mail.forged += field[: len(VERDICT_PREFIX)].lower() == VERDICT_PREFIX
        elif kind == b"R":
            mail.recipients.append(_address(payload))
        else:
            if mail.size <= self._max_size:
                mail.body.append(payload)
            mail.size += len(payload)
            return
        if mail.size + len(mail.recipients) * 1024 > LARGEST_HEADER:
            raise ProtocolError("the header or the list of recipients is endless")

    def _complete(self, mail: Mail) -> Mail:
        """Postfix hides its own Received line, which the copy that is trained later will have."""
        self.mail = None
        macros = self._macros
        queue_id = macros.pop(b"i", b"")
        sole = f"\r\n\tfor <{mail.recipients[0]}>" if len(mail.recipients) == 1 else ""
        mail.received = (
            b"Received: from %s (%s)\r\n\tby %s (Postfix) with ESMTP id %s%s; %s\r\n"
            % (
                *(
                    b" ".join(text.split())
                    for text in (self._helo, macros.get(b"_", b""), macros.get(b"j", b""), queue_id)
                ),
                sole.encode(errors="replace"),
                formatdate(localtime=True).encode(),
            )
        )
        mail.queue_id = queue_id.decode(errors="replace")
        mail.own_space = self._own_space
        return mail


def _address(payload: bytes) -> str:
    return payload.partition(b"\0")[0].strip(b"<>").decode(errors="replace")
