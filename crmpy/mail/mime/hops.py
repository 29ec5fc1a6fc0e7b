"""Whether a Received field may have been written at our own site.

A milter sees a message before the site's server adds its field, and the copy that is trained
later has that one and more. Both must score alike, so only fields that cannot be ours count.
"""

import cython
from cython.cimports.crmpy.mail.scanning import is_blank, starts_with
from cython.cimports.crmpy.mail.text import lowered
from cython.cimports.crmpy.native import const_u8p, index


@cython.cfunc
@cython.exceptval(check=False)
def _clause(hop: const_u8p, size: index, word: const_u8p, length: index) -> index:
    """Where what follows this word starts, or `size`."""
    at: index
    for at in range(size - length):
        is_word: cython.bint = hop[at] | 32 == word[0] and (not at or hop[at - 1] in b" \t")
        if (
            is_word
            and hop[at + length] in b" \t"
            and starts_with(hop + at, cython.cast("char *", word))
        ):
            return at + length + 1
    return size


def may_be_our_hop(hop: bytes, recipients: bytes) -> bool:
    """The earliest field is our own when the sender spoke to our server directly."""
    data: const_u8p = hop
    protocol: const_u8p = data + _clause(data, len(hop), b"with", 4)
    if (
        starts_with(protocol, b"lmtp")
        or starts_with(protocol, b"imap")
        or starts_with(protocol, b"pop3")
    ):
        return True
    end: index = _clause(data, len(hop), b"by", 2)
    while is_blank(data[end]):
        end += 1
    # The host's last two labels.
    start: index = end
    last_label: index = end
    while end < len(hop) and not is_blank(data[end]) and data[end] != ord(";"):
        end += 1
        if data[end - 1] == ord("."):
            start, last_label = last_label, end
    domain: bytes = lowered(data + start, end - start)
    return start == last_label or lowered(recipients, len(recipients)).find(domain) >= 0
