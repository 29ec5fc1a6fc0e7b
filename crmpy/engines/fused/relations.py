"""Whether a sender's story holds together. No network is used, so each of these is a claim."""

import cython
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.words import Words
from cython.cimports.crmpy.mail.content.reading import Reading
from cython.cimports.crmpy.mail.scanning import find_byte, named
from cython.cimports.crmpy.mail.text import lowered, workspace
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u64

from crmpy.engines.fused.words import LETTERS
from crmpy.mail.content.domains import registered_domain
from crmpy.mail.mime.addresses import first_address
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.well_known import is_well_known, is_well_known_link

# The view starts with who the sender is, in these ways. `reputation` then fills the next places.
DOMAIN, ADDRESS, NAME, NAMED_DOMAIN, SIGNED_DOMAIN, LIST = range(6)
IDENTITIES, REPUTATION_PLACES = 6, 4
# Three standings of a sender, then three of a message's links. Each is a feature.
STANDINGS = (
    b"the sender's domain is not a well-known one",
    b"the sender's domain is well known, but has not signed it",
    b"the sender's domain is well known, and it is signed in that name",
    b"none of its links leads to a well-known site",
    b"some of its links lead to well-known sites",
    b"most of its links lead to well-known sites",
)

MOST_HOSTS = cython.declare(index, 12)
LONGEST_HOST = cython.declare(index, 253)
_MOST_HOSTS_KEPT = 10_000
_letters = cython.declare(bytes, LETTERS)
_hosts = cython.declare(dict, {})


@cython.final
@cython.cclass
class _Host:
    domain: bytes
    is_well_known: cython.bint
    is_well_known_link: cython.bint


@cython.cfunc
def _host_named(name: bytes) -> _Host:
    host: _Host | None = _hosts.get(name)
    if host is None:
        if len(_hosts) >= _MOST_HOSTS_KEPT:
            _hosts.clear()
        name = name[max(len(name) - LONGEST_HOST, 0) :]
        host = _hosts[name] = _Host()
        name = lowered(name, len(name))
        host.domain = registered_domain(name)
        host.is_well_known = is_well_known(host.domain)
        host.is_well_known_link = host.is_well_known and is_well_known_link(name, host.domain)
    return host


@cython.cfunc
def _domain_at(text: bytes, start: index) -> bytes:
    """The registered domain of the host that is named at `start`."""
    data: const_u8p = text
    letters: const_u8p = _letters
    # A bytes object ends in a zero, which stops these.
    while 0 < data[start] <= 32:
        start += 1
    end: index = start
    while letters[data[end]] or data[end] in b".-_":
        end += 1
    return _host_named(data[start:end]).domain


@cython.cfunc
def _domain_after_sign(text: bytes) -> bytes:
    data: const_u8p = text
    at: index = len(text)
    while at and data[at - 1] != ord("@"):
        at -= 1
    return _domain_at(text, at) if at else b""


@cython.cfunc
def _signer(signature: bytes) -> bytes:
    """The domain in a DKIM signature's d= tag."""
    data: const_u8p = signature
    before: u8 = ord(";")
    at: index
    for at in range(len(signature)):
        if before == ord(";") and data[at] == ord("d") and data[at + 1] == ord("="):
            return _domain_at(signature, at + 2)
        before = data[at] if data[at] > 32 else before
    return b""


@cython.cfunc
def _list_name(list_id: bytes) -> bytes:
    """What is in its last angle brackets, in lower case."""
    data: const_u8p = list_id
    start: index = len(list_id)
    while start and data[start - 1] != ord("<"):
        start -= 1
    return lowered(data + start, find_byte(data, ord(">"), start, len(list_id)) - start).strip()


@cython.cfunc
def _only_letters(text: bytes) -> bytes:
    """And digits, in lower case."""
    data: const_u8p = text
    letters: const_u8p = _letters
    buffer: bytearray = workspace(len(text) + 1)
    out: u8p = buffer
    used: index = 0
    at: index
    for at in range(len(text)):
        out[used] = letters[data[at]]
        used += out[used] != 0
    kept: bytes = out[:used]
    return kept


class Relations:
    """After `add`, `address` is the sender's, or empty if there is none. `sender_standing` and
    `link_standing` are places in STANDINGS, the latter -1 if there are no links.
    """

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.address = b""
        self.sender_standing, self.link_standing = 0, -1

    def add(self, reading: Reading, words: Words) -> None:
        """Add the view's features. `words` are those of the subject and the text."""
        name: bytes
        name, self.address = first_address(reading.author)
        if not self.address:
            return
        name = field_text(name)
        letters: bytes = _only_letters(name)
        self._domain = _domain_after_sign(self.address)
        self._keys.source = b"sender"
        domain: u64 = self._hash(self._domain)
        called: u64 = self._hash(letters or self.address)
        self._add_fact(b"its domain is %b", domain, (self._domain,))
        self._add_fact(b"its address is %b", self._hash(self.address), (self.address,))
        self._add_fact(b"its name is %b", called, (name or b"missing",))
        self._add_fact(b"it has this name at this domain", called + 3 * domain, ())
        self._add_signers(reading)
        self._add_destinations(reading)
        self._keys.add_whole(STANDINGS[self.sender_standing])
        self._add_looks(name, letters, words)

    def _hash(self, text: bytes) -> u64:
        return self._keys.scheme.token(text, len(text))

    def _add_fact(self, form: bytes, about: u64, shown: tuple[object, ...]) -> None:
        """A feature of `form` and a hash. The sentence is written out only for an explanation."""
        keys: Keys = self._keys
        label: bytes = form % shown if keys.labels is not None else form
        keys.add_key(keys.scheme.pair(about, self._hash(form), 1), label)

    def _add_signers(self, reading: Reading) -> None:
        keys: Keys = self._keys
        signers: list[bytes] = [_signer(signature) for signature in reading.signatures]
        issuer: bytes = _domain_after_sign(reading.field(named(b"message-id")))
        # A bare host name changes from one message to the next.
        issuer = issuer if ord(".") in issuer else b"no domain"
        story: u64 = self._hash(self._domain) + 3 * self._hash(issuer)
        for signer in signers:
            story += 5 * self._hash(signer)
        signed_by: bytes = b" and ".join(signers) if signers else b"nobody"
        form: bytes = b"it is from %b, signed by %b, with a Message-ID from %b"
        self._add_fact(form, story, (self._domain, signed_by, issuer))
        self._add_list(reading)
        place: index
        for place in range(REPUTATION_PLACES):
            keys.add_key(place, b"")
        if not signers:
            keys.add_whole(b"it is not signed")
        elif self._domain in signers:
            keys.add_whole(b"it is signed in the name of the sender's domain")
        else:
            keys.add_whole(b"it is signed only in the name of another domain")
        self.sender_standing = 0
        if _host_named(self._domain).is_well_known and not self.has_failed_checks(reading):
            self.sender_standing = 1 + (self._domain in signers)
        if issuer == self._domain:
            keys.add_whole(b"its Message-ID is from the sender's domain")
        else:
            keys.add_whole(b"its Message-ID is not from the sender's domain")

    def _add_list(self, reading: Reading) -> None:
        list_id: bytes = reading.field(named(b"list-id"))
        self.has_list: cython.bint = len(list_id) > 0
        if self.has_list:
            name: bytes = _list_name(list_id)
            self._add_fact(b"it came through the list %b", self._hash(name), (name,))
        else:
            self._keys.add_whole(b"it names no mailing list")

    def has_failed_checks(self, reading: Reading) -> cython.bint:
        """Whether the receiver says that From is not authentic."""
        found = reading.authentication()
        if found.dmarc_failed or not found.has_failure:
            return bool(found.dmarc_failed)
        passed = found.dmarc + found.dkim + found.spf
        return self._domain not in [_host_named(name).domain for name in passed]

    def _add_destinations(self, reading: Reading) -> None:
        keys: Keys = self._keys
        reply_to: bytes = first_address(reading.reply_to)[1] if reading.reply_to else b""
        if not reply_to or reply_to == self.address:
            keys.add_whole(b"replies go to the sender")
        elif _domain_after_sign(reply_to) == self._domain:
            keys.add_whole(b"replies go elsewhere in the sender's domain")
        else:
            keys.add_whole(b"replies go to another domain")
        links: index = min(len(reading.link_hosts), MOST_HOSTS)
        own: index = 0
        known: index = 0
        at: index
        for at in range(links):
            host: _Host = _host_named(reading.link_hosts[at])
            own += host.domain == self._domain
            known += host.is_well_known_link
        self.link_standing = 3 + (known > 0) + (3 * known > 2 * links) if links else -1
        if links:
            keys.add_whole(STANDINGS[self.link_standing])
        if not links:
            keys.add_whole(b"it has no links")
        elif not own:
            keys.add_whole(b"its links all lead away from the sender's domain")
        elif 2 * own < links:
            keys.add_whole(b"a few of its links lead to the sender's domain")
        else:
            keys.add_whole(b"most of its links lead to the sender's domain")

    def _add_looks(self, name: bytes, letters: bytes, words: Words) -> None:
        keys: Keys = self._keys
        domain: const_u8p = self._domain
        dot: index = 0
        while domain[dot] and domain[dot] != ord("."):
            dot += 1
        brand: bytes = _only_letters(domain[:dot])
        suffix: bytes = domain[dot : len(self._domain)]
        if not letters:
            keys.add_whole(b"the sender gives no name")
        elif letters.find(brand) >= 0 or (len(letters) > 2 and brand.find(letters) >= 0):
            keys.add_whole(b"the sender's name matches the domain")
        elif ord("@") in name:
            keys.add_whole(b"the sender's name shows another address")
        else:
            keys.add_whole(b"the sender's name does not match the domain")
        if words.has(self._hash(brand)):
            keys.add_whole(b"its text mentions the sender's domain")
        else:
            keys.add_whole(b"its text does not mention the sender's domain")
        self._add_fact(b"the sender's domain ends in %b", self._hash(suffix), (suffix,))
        size: index = min(dot // 4 * 4 + 2, 22)
        self._add_fact(b"the sender's domain has about %d letters", size, (size,))
        if len(brand) < dot or not brand.isalpha():
            keys.add_whole(b"the sender's domain has digits or hyphens")
        address: const_u8p = self.address
        if address[max(len(self.address) - len(self._domain) - 1, 0)] != ord("@"):
            keys.add_whole(b"the sender uses a subdomain")
