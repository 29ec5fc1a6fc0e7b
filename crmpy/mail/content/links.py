"""Where links lead: their hosts, as a browser finds them, and their targets behind rewriters."""

import cython
from cython.cimports.crmpy.mail.scanning import find_byte, is_digit, is_letter, starts_with
from cython.cimports.crmpy.mail.text import lowered
from cython.cimports.crmpy.native import const_u8p, index

from crmpy.mail.content.rewriters import REWRITERS, target_of
from crmpy.mail.mime.transfer import unquoted

MOST_LINKS = cython.declare(index, 40)
MOST_HOSTS = cython.declare(index, 100)
MOST_MET = cython.declare(index, 600)
MOST_UNWRAPPED = cython.declare(index, 200)
LONGEST_LINK = cython.declare(index, 200)
LONGEST_WRAPPED = cython.declare(index, 4000)
LONGEST_HOST = cython.declare(index, 255)
MOST_WRAPPERS = cython.declare(index, 5)
_CONTROLS = bytes(range(33))


def host_of(link: bytes) -> bytes:
    """In lower case, without a user, a port or a final dot. Nothing if the link has no host."""
    data: const_u8p = link
    start: index = 0
    while is_letter(data[start]):
        start += 1
    is_web: cython.bint = starts_with(data, b"http:") or starts_with(data, b"https:")
    start = start + 1 if data[start] == ord(":") else 0
    if not is_web and not (data[start] in b"/\\" and data[start + 1] in b"/\\"):
        return b""
    while data[start] in b"/\\":
        start += 1
    end: index = start
    port: index = 0
    is_escaped: cython.bint = False
    while data[end] > 32 and data[end] not in b'/\\?#<>"':
        if data[end] == ord("@"):
            start, port = end + 1, 0
        elif data[end] == ord(":") and not port and data[start] != ord("["):
            port = end
        is_escaped |= data[end] == ord("%")
        end += 1
    end = min(port or end, start + LONGEST_HOST)
    while end > start and data[end - 1] in b".,;)'!":
        end -= 1
    return unquoted(data[start:end]).lower() if is_escaped else lowered(data + start, end - start)


@cython.cfunc
@cython.exceptval(check=False)
def _dot_before(data: const_u8p, at: index) -> index:
    at -= 1
    while at >= 0 and data[at] != ord("."):
        at -= 1
    return max(at, -1)


@cython.cfunc
def _site(host: bytes) -> bytes:
    """Roughly the registered domain: a short name under a country's code is taken for a suffix."""
    data: const_u8p = host
    last: index = _dot_before(data, len(host))
    before: index = _dot_before(data, last)
    if len(host) - last == 3 and last - before <= 4 and before > 0:
        before = _dot_before(data, before)
    site: bytes = data[before + 1 : len(host)]
    return site


@cython.cfunc
def _is_rewriter(site: bytes) -> cython.bint:
    return site in REWRITERS or starts_with(site, b"google.")


def unwrapped(link: bytes) -> bytes:
    """The target behind any rewriters, or else the very same object."""
    for _ in range(MOST_WRAPPERS):
        host = host_of(link)
        site = _site(host)
        if not _is_rewriter(site):
            break
        target = target_of(link[:LONGEST_WRAPPED], host, site)
        if not host_of(target):
            break
        link = target
    return link


@cython.cfunc
def _named_host(label: bytes) -> bytes:
    """The host that a link's text names, if it does."""
    data: const_u8p = label
    dot: index = find_byte(data, ord("."), 0, len(label))
    if dot >= len(label) - 2:
        return b""
    if (start := label.find(b"www.", max(dot - 3, 0))) >= 0:
        return host_of(b"//" + label[start:])
    label = label.strip()
    host = b"" if 32 in label or ord("@") in label else host_of(b"//" + label)
    suffix = host.rpartition(b".")[2]
    return host if suffix != host and suffix.isalpha() and 2 <= len(suffix) <= 6 else b""


class Links:
    """`targets` has the first links and pictures, from `://` on, and `hosts` each host once.

    It `misleads` if a link's text names another site than its target.
    """

    def __init__(self) -> None:
        self.targets: list[bytes] = []
        self.hosts: list[bytes] = []
        self.misleads = False
        self._met: index = 0
        self._unwrapped: index = 0

    def _followed(self, link: bytes) -> bytes:
        """The link without its wrappers. Leaves its host in `_host`."""
        self._met += 1
        self._host = host_of(link)
        if self._unwrapped < MOST_UNWRAPPED and _is_rewriter(_site(self._host)):
            self._unwrapped += 1
            link = unwrapped(link)
            self._host = host_of(link)
        return link

    def _note(self, link: bytes, is_picture: cython.bint) -> None:
        if len(self.targets) < MOST_LINKS:
            data: const_u8p = link
            start: index = 4 if link.startswith(b"http") else 0
            start += data[start] == ord("s")
            self.targets.append(data[start : min(len(link), LONGEST_LINK)])
        is_new = self._host and not is_picture and self._host not in self.hosts
        if is_new and len(self.hosts) < MOST_HOSTS:
            self.hosts.append(self._host)

    def add_page(self, links: list[tuple[bytes, bytes | None]]) -> None:
        link: bytes
        for link, label in links[: max(MOST_MET - self._met, 0)]:
            link = link.strip(_CONTROLS)
            if 10 in link or 9 in link:
                link = link.translate(None, b"\t\r\n")
            self._note(self._followed(link), label is None)
            if label and self._host and not self.misleads and ord(".") in label:
                host = self._host
                if label.find(b"://") >= 0:
                    self._followed(label[label.find(b"://") :])
                else:
                    self._host = _named_host(label)
                self.misleads = bool(self._host) and _site(self._host) != _site(host)

    def add_text(self, text: bytes) -> bytes:
        """Note the links in plain text, and return it with each rewritten one as its target."""
        data: const_u8p = text
        size: index = len(text)
        pieces: list[bytes] = []
        done: index = 0
        colon: index = find_byte(data, ord(":"), 0, size)
        while colon < size and self._met < MOST_MET:
            end: index = colon + 1
            # A bytes object ends in a zero, so looking ahead is safe.
            if data[end] == ord("/") and data[end + 1] == ord("/"):
                while data[end] > 32 and end < colon + LONGEST_WRAPPED:
                    end += 1
                link: bytes = data[colon:end]
                target = self._followed(link)
                if target is not link:
                    closers = link[len(link.rstrip(b">)].,")) :]
                    target = self._followed(link[: len(link) - len(closers)]) + closers
                    while colon > done and (
                        is_letter(data[colon - 1]) or is_digit(data[colon - 1])
                    ):
                        colon -= 1
                    pieces += data[done:colon], target
                    done = end
                self._note(target, False)
            colon = find_byte(data, ord(":"), end, size)
        return b"".join([*pieces, text[done:]]) if pieces else text
