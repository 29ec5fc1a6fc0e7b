"""An allow or deny rule's normal form, from the ways in which people write one."""

from crmpy.errors import InputError
from crmpy.mail.mime.addresses import addresses, masked, normal_address, normal_domain

# In the order of precedence: an address beats text in a header, which beats a domain.
DOMAIN, HEADER, ADDRESS = range(3)
LONGEST_RULE = 998  # RFC 5322's longest line.

_FORMS = "give an address, a domain, or 'Header-Name: text'"
_IN_DOMAIN = b"abcdefghijklmnopqrstuvwxyz0123456789-_."
_WRAPPING = " ,;\"'\u2018\u2019\u201c\u201d"


class Rule:
    """`text` is the normal form. Rules with equal `key`s match the same mail.

    `name` is the address, the domain or the header's name. `words` is what the header must hold.
    """

    __slots__ = ("key", "kind", "name", "text", "words")

    def __init__(self, kind: int, text: str, name: bytes, words: str = "") -> None:
        self.kind = kind
        self.text = text
        self.name = name
        self.words = words
        self.key = kind, name, words


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def parse_rule(written: str) -> Rule:
    """It raises InputError, with the reason, for a rule that cannot match."""
    # Most are in their normal form, and a delivery parses every rule of a list of thousands.
    name = written.encode(errors="replace")
    at = name.translate(None, _IN_DOMAIN)
    is_plain = at in (b"", b"@") and name[:1].isalnum() and name[-1:].isalpha()
    if is_plain and b".." not in name and len(name) <= LONGEST_RULE:
        return Rule(ADDRESS if at else DOMAIN, written, name)
    return _parse_any_form(written)


def _parse_any_form(written: str) -> Rule:
    text = " ".join(written.replace("\u200b", "").replace("\ufeff", "").split())
    if len(text) > LONGEST_RULE:
        raise refusal(written, f"it is over {LONGEST_RULE} characters long")
    bare = text.strip(_WRAPPING)
    if bare[:7].lower() == "mailto:":
        return _sender_rule(written, bare[7:].partition("?")[0].strip())
    if _is_ip_address(bare):
        raise refusal(written, "rules match a sender's address or domain, not an IP address")
    name, colon, words = text.partition(":")
    if words.startswith("//"):
        host = words[2:].partition("/")[0].removeprefix("www.")
        raise refusal(written, f"rules match the sender, not links; for mail from it, give {host}")
    if colon and not any(mark in name for mark in '"<@'):
        return _header_rule(written, name.strip(), words.strip())
    return _sender_rule(written, bare if "<" not in bare else text)


def refusal(written: str, why: str) -> InputError:
    return InputError(f"{written[:80]!r} is not a rule: {why}")


def _is_ip_address(text: str) -> bool:
    """Or a network, or the start of one."""
    if text.count(":") > 1:
        return not text.lower().strip("0123456789abcdef:./[]*")
    return "." in text and any(map(str.isdigit, text)) and not text.strip("0123456789./[]*-")


def _header_rule(written: str, name: str, words: str) -> Rule:
    if not name.isascii() or not name.replace("-", "").replace("_", "").isalnum():
        raise refusal(written, f"{name[:80]!r} is no header's name; {_FORMS}")
    if name.lower() == "body":
        raise refusal(written, "rules read the header only; train such mail instead")
    return Rule(HEADER, f"{name}: {words}".strip(), name.lower().encode(), folded(words))


def _sender_rule(written: str, text: str) -> Rule:
    raw = text.encode(errors="replace")
    if masked(raw).count(b"@") > 1:
        raise refusal(written, "it names several senders; give each a rule of its own")
    if ("<" in text or "(" in text) and (found := addresses(raw, 1)):
        text = found[0].decode(errors="replace")
    text = text.strip("<>").lstrip("*@.").replace(" @", "@").replace("@ ", "@").lower().rstrip(".")
    local, at, domain = text.rpartition("@")
    if "*" in text:
        raise refusal(written, "a * is a wildcard only at the start, as in *@example.org")
    if "," in text or ";" in text:
        raise refusal(written, "it names several senders; give each a rule of its own")
    name = normal_domain(domain.encode(errors="replace"))
    is_domain = name and b".." not in name and not name.translate(None, _IN_DOMAIN)
    is_literal = at and name.startswith(b"[")
    if " " in text or not (is_domain or is_literal):
        raise refusal(written, _FORMS)
    if not at:
        return Rule(DOMAIN, text, name)
    if not (address := normal_address(text.encode(errors="replace"))):
        raise refusal(written, _FORMS)
    return Rule(ADDRESS, local.replace('"', "") + at + domain, address)
