"""Copies of one message, as a mailing varies them."""

import random
import re

from benchmarks.mailmaking import editing

_LINK = re.compile(r"(?i)(h[tx]{2}ps?://)[^\s\"'<>]+")
_TAG_OR_WORD = re.compile(r"<[^<>]*>|[^\W\d]{3,}")


def made_up(draw: random.Random) -> str:
    """A word that nobody has used, and that names no real site."""
    return "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(5))


def copies(
    message: bytes, count: int, seed: int, reworded: float, new_senders: bool = True
) -> list[bytes]:
    """Each has its own links and Message-ID, and the `reworded` share of its words changed."""
    draw = random.Random(seed)
    kind, text = editing.shown_part(message)
    subject = editing.field(message, b"subject")[8:].decode("latin-1").strip()
    changed = [b"subject", b"message-id", b"dkim-signature"]
    changed += [b"from", b"reply-to", b"return-path"] * new_senders
    header = editing.with_fields(message, lambda name: name not in changed)
    spare = [made_up(draw) for _ in range(300)]

    def reword(found: re.Match[str]) -> str:
        return draw.choice(spare) if found[0][0] != "<" and draw.random() < reworded else found[0]

    def copy() -> bytes:
        domain = f"{made_up(draw)}.{draw.choice(['com', 'net', 'shop', 'info'])}"
        body = _TAG_OR_WORD.sub(reword, text[:20_000])
        body = _LINK.sub(lambda found: f"{found[1]}{domain}/{made_up(draw)}", body)
        fields = f"From: {made_up(draw).title()} <{made_up(draw)}@{domain}>\n" * new_senders
        fields += f"Subject: {_TAG_OR_WORD.sub(reword, subject)}\n"
        fields += f"Message-ID: <{draw.getrandbits(64):x}@{domain}>\n"
        top = editing.split(header)[0] + fields.encode("latin-1")
        return editing.with_body(top + b"\n", editing.part(kind, body))

    return [copy() for _ in range(count)]
