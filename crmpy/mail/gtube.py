"""GTUBE, the string that every filter calls spam, so that an installation can be tested."""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

# A test message is small, and every other message pays for this search.
_BYTES_SEARCHED = 32 << 10
_LARGEST_ENCODED = 8 << 10
_PLAIN = GTUBE.encode()
# Its base64 at each of the three alignments, less the ends, which depend on the text around it.
_ENCODED = (
    b"WEpTKkM0SkRCUUFETjEuTlNCTjMqMklETkVOKkdUVUJFLVNUQU5EQVJELUFOVEktVUJFLVRFU1QtRU1BSUwqQy4z",
    b"SlMqQzRKREJRQUROMS5OU0JOMyoySURORU4qR1RVQkUtU1RBTkRBUkQtQU5USS1VQkUtVEVTVC1FTUFJTCpDLjM0",
    b"UypDNEpEQlFBRE4xLk5TQk4zKjJJRE5FTipHVFVCRS1TVEFOREFSRC1BTlRJLVVCRS1URVNULUVNQUlMKkMuMzRY",
)


@cython.cfunc
@cython.exceptval(check=False)
def _may_hold_it(data: const_u8p, size: index) -> cython.bint:
    """By "*C4" or the end of "base64", in a loop that the compiler can vectorise."""
    found: u8 = 0
    at: index
    for at in range(size - 2):
        is_plain: u8 = (data[at] == ord("*")) & (data[at + 1] == ord("C"))
        is_encoded: u8 = (data[at] == ord("e")) & (data[at + 1] == ord("6"))
        found |= (is_plain | is_encoded) & (data[at + 2] == ord("4"))
    return found != 0


def holds_gtube(message: bytes) -> bool:
    if not _may_hold_it(message, min(len(message), _BYTES_SEARCHED)):
        return False
    if message.find(_PLAIN, 0, _BYTES_SEARCHED) >= 0:
        return True
    if len(message) > _LARGEST_ENCODED or (start := message.find(b"ncoding: base64")) < 0:
        return False
    unwrapped = message[start:].translate(None, b"\r\n")
    return any(encoded in unwrapped for encoded in _ENCODED)
