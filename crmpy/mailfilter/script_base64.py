"""Decoding base64 as CRM114's mail scripts do: by the look of lines, with no notion of MIME."""

from binascii import a2b_base64

# The scripts set no limit, but a part is 40 bytes at least, of the usual 16,000 that they read.
MOST_PARTS = 500
MOST_LINES = 200  # As in the scripts.

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=!"
_SHAPES = bytes(ord("a") if byte in _ALPHABET else byte for byte in range(256))
# OpenSSL reads its input in blocks, and decodes what has gathered in groups, of these sizes.
_OPENSSL_BLOCK = 1024
_OPENSSL_GROUP = 64


def expand(text: bytes, header: bytes, new_name: bytes) -> bytes:
    """Decode the first encoded lines after each `header` (in lower case), and rename it."""
    searched = 0
    for _ in range(MOST_PARTS):
        at = text.lower().find(header)
        if at < 0 or not (span := _encoded_lines(text, at + len(header), searched)):
            break
        start, end = span
        decoded = decode_like_openssl(text[start:end])
        before = text[:at] + new_name + text[at + header.index(b":") : start]
        text = before + decoded + text[end:]
        # What was decoded can make encoded lines of the line above it, but of none before that.
        searched = max(before.rfind(b"\n", 0, max(before.rfind(b"\n"), 0)), 0)
    return text


def _encoded_lines(text: bytes, after: int, searched: int) -> tuple[int, int] | None:
    """The first 2 to MOST_LINES lines of base64 characters. The first may be a line's tail.

    The text before `searched` is known to hold none.
    """
    shapes = text.translate(_SHAPES)
    search = max(after, searched)
    while (first := shapes.find(b"a\na", search)) >= 0:
        search = end = first + 2
        for _ in range(MOST_LINES - 1):
            line_end = shapes.find(b"\n", end)
            if line_end <= end or shapes[end:line_end].strip(b"a"):
                break
            end = line_end + 1
        if end > search:
            return after + len(shapes[after:first].rstrip(b"a")), end
    return None


def decode_like_openssl(lines: bytes) -> bytes:
    """What `openssl base64 -d` (3.0) prints, which for damaged input decides the score too.

    It skips to the first usable line, then works in blocks, and drops a block that has a fault.
    """
    start, block_end = _first_usable_line(lines)
    edges = range(block_end, len(lines), _OPENSSL_BLOCK)
    decoded, waiting = [], b""
    for begin, end in zip([start, *edges], [*edges, len(lines)], strict=True):
        waiting += lines[begin:end].replace(b"\n", b"")
        if not _is_sound(waiting):
            break
        ready = len(waiting) - (len(waiting) % _OPENSSL_GROUP if len(waiting) % 4 else 0)
        decoded.append(a2b_base64(waiting[:ready]))
        if waiting.endswith(b"=") and ready == len(waiting):
            break
        waiting = waiting[ready:]
    return b"".join(decoded)


def _first_usable_line(lines: bytes) -> tuple[int, int]:
    """Where it starts, and where the block ends in which OpenSSL comes upon it.

    A line that a block cuts off starts the next block, and one that fills a block is passed over.
    If a block ends with a line, OpenSSL goes through it once more, passing over nothing, and stops.
    """
    block, passing_over = 0, False
    while content := lines[block : block + _OPENSSL_BLOCK]:
        *whole, rest = content.split(b"\n")
        usable = [number for number, line in enumerate(whole) if _is_usable(line)]
        found = [number for number in usable if number or not passing_over]
        if found := found or ([] if rest else usable):
            return block + sum(len(line) + 1 for line in whole[: found[0]]), block + _OPENSSL_BLOCK
        if not rest:
            break
        passing_over = not whole
        block += len(content) - (len(rest) if whole else 0)
    return len(lines), len(lines)


def _is_sound(characters: bytes) -> bool:
    body = characters.rstrip(b"=")
    return len(characters) - len(body) <= 2 and b"=" not in body and b"!" not in body


def _is_usable(line: bytes) -> bool:
    return _is_sound(line) or (len(line) > _OPENSSL_GROUP and _is_sound(line[:_OPENSSL_GROUP]))
