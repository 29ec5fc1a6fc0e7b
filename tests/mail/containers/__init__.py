"""Containers, written by their specifications."""

import struct


def attribute(number, value, level=1):
    return (
        struct.pack("<BII", level, number, len(value))
        + value
        + struct.pack("<H", sum(value) & 0xFFFF)
    )


def properties(*entries):
    """Each is (type, number, bytes)."""
    pieces = [struct.pack("<I", len(entries))]
    for kind, number, value in entries:
        sizes = struct.pack("<II", 1, len(value)) if kind in (0x0D, 0x1E, 0x1F, 0x102) else b""
        name = bytes(16) + struct.pack("<II", 1, 4) + b"a\0\0\0" if number >= 0x8000 else b""
        pieces += struct.pack("<HH", kind, number), name, sizes, value, bytes(-len(value) % 4)
    return b"".join(pieces)


def tnef(*entries, files=(), more=b""):
    stream = b"\x78\x9f\x3e\x22\1\0" + attribute(0x69007, struct.pack("<II", 1251, 0))
    stream += attribute(0x69003, properties(*entries)) + more
    for name, content in files:
        long_name = properties((0x1F, 0x3707, f"{name}\0".encode("utf-16-le")))
        stream += attribute(0x69002, bytes(14), 2) + attribute(0x18010, b"SHORT~1\0", 2)
        stream += attribute(0x6800F, content, 2) + attribute(0x69005, long_name, 2)
    return stream


def signed(*pieces):
    """Signed data with open lengths, as far as its content."""
    start = bytes.fromhex("3080 06092a864886f70d010702 a080 3080 020101 3100")
    start += bytes.fromhex("3080 06092a864886f70d010701 a080 2480")
    return start + b"".join(b"\4\x83" + len(it).to_bytes(3) + it for it in pieces) + bytes(6)
