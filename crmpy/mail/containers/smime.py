"""The MIME entity inside an opaque S/MIME signature (RFC 8551 and RFC 5652). It is not verified."""

import cython
from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.mail.work import Work
from cython.cimports.crmpy.native import const_u8p, index, u8

# BER's tags.
END = cython.declare(u8, 0)
OCTETS = cython.declare(u8, 0x04)
IDENTIFIER = cython.declare(u8, 0x06)
CONSTRUCTED = cython.declare(u8, 0x20)
FIRST_OPTION = cython.declare(u8, 0xA0)
_DATA = bytes.fromhex("2a864886f70d010701")
_SIGNED_DATA = bytes.fromhex("2a864886f70d010702")


def signed_content(signature: bytes, work: Work) -> bytes:
    """Nothing, if it is encrypted or holds no content.

    The content is the run of octet strings after the identifier of plain data. Entering every
    constructed value finds it, whether lengths are stated or left open.
    """
    data: const_u8p = signature
    size: index = len(signature)
    pieces: list[bytes] = []
    is_signed: cython.bint = False
    in_content: cython.bint = False
    at: index = 0
    while at + 2 <= size and work.spend(prices.CONTAINER_RECORD):
        tag: u8 = data[at]
        length: index = data[at + 1]
        at += 2
        if length >= 128:
            digits_end: index = min(at + length - 128, size)
            length = 0
            while at < digits_end:
                length = min(length << 8 | data[at], size)
                at += 1
        if in_content and tag not in (END, OCTETS, OCTETS | CONSTRUCTED, FIRST_OPTION):
            break
        if tag & CONSTRUCTED:
            continue
        value: bytes = signature[at : at + length]
        at += length
        if tag == OCTETS and in_content:
            pieces.append(value)
        elif tag == IDENTIFIER:
            if not is_signed and value != _SIGNED_DATA:
                break
            is_signed, in_content = True, value == _DATA
    return b"".join(pieces)
