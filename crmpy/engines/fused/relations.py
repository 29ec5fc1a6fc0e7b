"""Whether a sender's story holds together. No network is used, so each of these is a claim."""

import cython
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.mail.reading import Reading
from cython.cimports.crmpy.native import index

from crmpy.engines.fused.words import LETTERS
from crmpy.mail.addresses import domain_of, first_address
from crmpy.mail.charsets import field_text
from crmpy.mail.correspondents import digest_of
from crmpy.mail.domains import registered_domain

# The view starts with who the sender is, in these ways, and `history` then fills the next places.
DOMAIN, ADDRESS, SIGNED_DOMAIN, NAME, NAMED_DOMAIN = range(5)
IDENTITIES, HISTORY_PLACES = 5, 4

MOST_HOSTS = cython.declare(index, 12)
MOST_REFERENCES = cython.declare(index, 4)
MENTION_WITHIN = cython.declare(index, 4000)
_NOT_LETTERS = bytes([byte for byte in range(256) if not LETTERS[byte]])
_MOST_DOMAINS_KEPT = 10_000
_domains = cython.declare(dict, {})


@cython.cfunc
def _registered(host: bytes) -> bytes:
    domain = _domains.get(host)
    if domain is None:
        if len(_domains) >= _MOST_DOMAINS_KEPT:
            _domains.clear()
        domain = _domains[host] = registered_domain(host[-253:])
    return cython.cast(bytes, domain)


@cython.cfunc
def _signer(signature: bytes) -> bytes:
    tag: bytes
    for tag in signature.translate(None, b" \t\r\n").split(b";"):
        if tag.startswith(b"d="):
            return _registered(tag[2:].lower())
    return b""


def add_relations(keys: Keys, reading: Reading) -> list[int]:
    """Add the view's features. The result is for looking up among the user's contacts: digests of
    the sender's address, then of the messages that this one answers.
    """
    name: bytes
    address: bytes
    name, address = first_address(reading.author)
    if not address:
        return []
    name = field_text(name)
    host: bytes = domain_of(address)
    domain: bytes = _registered(host)
    signers: list[bytes] = [_signer(signature) for signature in reading.signatures]
    letters: bytes = name.lower().translate(None, _NOT_LETTERS)
    keys.source = b"sender"
    labelled: cython.bint = keys.labels is not None
    signed_by: bytes = b" and ".join(sorted(set(signers))) or b"nobody"
    keys.add_whole(b"its domain is " + domain)
    keys.add_whole(b"its address is " + address)
    message_id: bytes = reading.fields.get(b"message-id", b"")
    issuer: bytes = _registered(message_id.rpartition(b"@")[2].partition(b">")[0].lower())
    issuer = issuer if message_id.find(b"@") >= 0 and issuer.find(b".") >= 0 else b"no domain"
    keys.add_whole(b"it is from %b, signed by %b and named by %b" % (domain, signed_by, issuer))
    called: bytes = letters or address
    keys.add_whole(b"name " + called, b"its name is " + (name or b"missing") if labelled else b"")
    keys.add_whole(b"name " + called + b"@" + domain, b"it has this name at this domain")
    at: index
    for at in range(HISTORY_PLACES):
        keys.add_key(at, b"")
    _add_agreements(keys, reading, address, domain, signers, issuer)
    _add_looks(keys, reading, name, letters, host, domain)
    answered = reading.fields.get(b"in-reply-to", b"") + reading.fields.get(b"references", b"")
    ids = answered.split(b"<")[1:][-MOST_REFERENCES:]
    return [digest_of(address), *[digest_of(b"<%b>" % id.partition(b">")[0]) for id in ids]]


@cython.cfunc
def _add_agreements(
    keys: Keys, reading: Reading, address: bytes, domain: bytes, signers: list[bytes], issuer: bytes
) -> None:
    if not signers:
        keys.add_whole(b"it is not signed")
    elif domain in signers:
        keys.add_whole(b"it is signed in the name of the sender's domain")
    else:
        keys.add_whole(b"it is signed only in the name of another domain")

    reply_to: bytes = first_address(reading.reply_to)[1] if reading.reply_to else b""
    if not reply_to or reply_to == address:
        keys.add_whole(b"replies go to the sender")
    elif _registered(domain_of(reply_to)) == domain:
        keys.add_whole(b"replies go elsewhere in the sender's domain")
    else:
        keys.add_whole(b"replies go to another domain")

    if issuer == domain:
        keys.add_whole(b"its Message-ID is from the sender's domain")
    else:
        keys.add_whole(b"its Message-ID is not from the sender's domain")

    hosts: list[bytes] = reading.link_hosts[:MOST_HOSTS]
    own: index = 0
    for host in hosts:
        own += _registered(host) == domain
    if not hosts:
        keys.add_whole(b"it has no links")
    elif not own:
        keys.add_whole(b"its links all lead away from the sender's domain")
    elif 2 * own < len(hosts):
        keys.add_whole(b"a few of its links lead to the sender's domain")
    else:
        keys.add_whole(b"most of its links lead to the sender's domain")


@cython.cfunc
def _add_looks(
    keys: Keys, reading: Reading, name: bytes, letters: bytes, host: bytes, domain: bytes
) -> None:
    stem: bytes
    suffix: bytes
    stem, _, suffix = domain.partition(b".")
    brand: bytes = stem.translate(None, _NOT_LETTERS)
    if not letters:
        keys.add_whole(b"the sender gives no name")
    elif letters.find(brand) >= 0 or (len(letters) > 2 and brand.find(letters) >= 0):
        keys.add_whole(b"the sender's name matches the domain")
    elif name.find(b"@") >= 0:
        keys.add_whole(b"the sender's name shows another address")
    else:
        keys.add_whole(b"the sender's name does not match the domain")
    opening: bytes = reading.texts[0][:MENTION_WITHIN] if reading.texts else b""
    if (reading.subject + opening).lower().find(stem) >= 0:
        keys.add_whole(b"its text mentions the sender's domain")
    else:
        keys.add_whole(b"its text does not mention the sender's domain")
    keys.add_whole(b"the sender's domain ends in ." + suffix)
    keys.add_whole(b"the sender's domain has about %d letters" % min(len(stem) // 4 * 4 + 2, 22))
    if not stem.isalpha():
        keys.add_whole(b"the sender's domain has digits or hyphens")
    if host != domain:
        keys.add_whole(b"the sender uses a subdomain")
