"""The milter conversation, as bytes in and bytes out."""

import struct
from collections.abc import Iterator
from email.utils import formatdate

from kilter.protocol import messages
from kilter.protocol.messages import ActionFlags, ProtocolFlags

from crmpy.server.protocols.milter.mail import MilterMessage
from crmpy.server.protocols.milter.packets import CONTINUE, pack

# The most that libmilter takes. Postfix sends 64 KiB of body, or a field of up to 100 KiB.
LARGEST_PACKET = 1 << 20
LONGEST_MACRO = 1000

_PACKET_START = struct.Struct("!Ic")
# A site may have told its MTA to send only one of these.
_LOGIN_MACROS = (b"{auth_authen}", b"{auth_type}")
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


class Conversation:
    """One connection from the MTA, which may carry many messages."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._buffer = bytearray()
        self._answered: set[bytes] | None = None
        self._own_space = False
        self._macros: dict[bytes, bytes] = {}
        self._helo = b"unknown"
        self.mail: MilterMessage | None = None
        self.finished = False

    @property
    def has_unread(self) -> bool:
        """Whether `feed` was left before its end, or a packet is incomplete."""
        return bool(self._buffer)

    def feed(self, data: bytes) -> Iterator[bytes | MilterMessage]:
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

    def _take(self, kind: bytes, payload: bytes) -> bytes | MilterMessage | None:
        if kind == b"O":
            return self._negotiate(payload)
        if self._answered is None:
            raise ProtocolError("it did not start by negotiating")
        if kind == b"L":
            self._current().add_field(payload)
        elif kind == b"B":
            self._current().add_body(payload)
        elif kind == b"R":
            self._current().add_recipient(_address(payload))
        elif kind == b"E":
            self._current().add_body(payload)
            return self._complete(self._current())
        elif kind == b"D":
            words = payload[1:].split(b"\0")
            for name, value in zip(words[::2], words[1::2], strict=False):
                if name in (b"i", b"j", b"_", *_LOGIN_MACROS):
                    self._macros[name] = value[:LONGEST_MACRO]
        elif kind == b"H":
            self._helo = payload.partition(b"\0")[0][:LONGEST_MACRO]
        elif kind == b"M":
            self.mail = MilterMessage(_address(payload), self._max_size, self._own_space)
            # The MTA names the login anew before each MAIL.
            self.mail.authenticated = bool(
                b"".join(self._macros.pop(it, b"") for it in _LOGIN_MACROS)
            )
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
        wanted = _ACTIONS | ActionFlags(actions & ActionFlags.DELETE_RECIPIENT)
        return pack(messages.Negotiate(min(version, 6), wanted, ProtocolFlags(agreed)))

    def _current(self) -> MilterMessage:
        if self.mail is None:
            raise ProtocolError("a message came before its sender")
        return self.mail

    def _complete(self, mail: MilterMessage) -> MilterMessage:
        """Postfix hides its own Received line, which the copy that is trained later will have."""
        self.mail = None
        macros = self._macros
        queue_id = macros.pop(b"i", b"")
        sole = f"\r\n\tfor <{mail.recipients[0]}>" if len(mail.recipients) == 1 else ""
        mail.text.prepend(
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
        return mail


def _address(payload: bytes) -> str:
    return payload.partition(b"\0")[0].strip(b"<>").decode(errors="replace")
