"""An allow or deny rule's normal form, from the ways in which people write one."""

from crmpy.errors import InputError
from crmpy.mail.mime.addresses import addresses, masked, normal_address, normal_domain

# In the order of precedence: an address beats text in a header, which beats a domain.
DOMAIN, HEADER, ADDRESS = range(3)
LONGEST_RULE = 998  # RFC 5322's longest line.

_FORMS = "give an address, a domain, or 'Header-Name: text'"
_IN_DOMAIN = b"abcdefghijklmnopqrstuvwxyz0123456789-_."
_WRAPPING = " ,;\"'\u2018\u2019\u201c\u201d"
# Reserved names, and those that private networks commonly use.
_PRIVATE_DOMAINS = (
    b"corp example home internal invalid lan local localdomain localhost test".split()
)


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
    text = " ".join(written.replace("\u200b", "").replace("\ufeff", "").split())
    if len(text) > LONGEST_RULE:
        raise _refusal(written, f"it is over {LONGEST_RULE} characters long")
    bare = text.strip(_WRAPPING)
    if bare[:7].lower() == "mailto:":
        return _sender_rule(written, bare[7:].partition("?")[0].strip())
    if _is_ip_address(bare):
        raise _refusal(written, "rules match a sender's address or domain, not an IP address")
    name, colon, words = text.partition(":")
    if words.startswith("//"):
        host = words[2:].partition("/")[0].removeprefix("www.")
        raise _refusal(written, f"rules match the sender, not links; for mail from it, give {host}")
    if colon and not any(mark in name for mark in '"<@'):
        return _header_rule(written, name.strip(), words.strip())
    return _sender_rule(written, bare if "<" not in bare else text)


def normal_rule(written: str) -> str:
    """A new rule as it is to be stored. It also refuses those that are almost surely slips."""
    rule = _parse_strictly(written)
    if rule.kind == HEADER and not rule.words:
        raise _refusal(written, "give the text that the header must hold, after the colon")
    if "\n" in written.strip() or not rule.text.isprintable():
        raise _refusal(written, "a rule is one line of printable text")
    return rule.text


def rule_fault(written: str) -> str:
    """Why a stored rule cannot match; empty if it can."""
    try:
        _parse_strictly(written)
    except InputError as error:
        return str(error)
    return ""


def _parse_strictly(written: str) -> Rule:
    rule = parse_rule(written)
    # Two letters are a country's. The list lacks some of those, such as za.
    is_word = rule.kind == DOMAIN and b"." not in rule.name and len(rule.name) != 2
    if is_word and rule.name not in _PRIVATE_DOMAINS:
        from publicsuffixlist import PublicSuffixList  # It takes longer than a delivery.

        if not PublicSuffixList(accept_unknown=False).publicsuffix(f"a.{rule.name.decode()}"):
            hint = f"to match a word in the subject, give 'Subject: {rule.text}'"
            raise _refusal(written, f"it is no domain; {hint}")
    return rule


def _refusal(written: str, why: str) -> InputError:
    return InputError(f"{written[:80]!r} is not a rule: {why}")


def _is_ip_address(text: str) -> bool:
    """Or a network, or the start of one."""
    if text.count(":") > 1:
        return not text.lower().strip("0123456789abcdef:./[]*")
    return "." in text and any(map(str.isdigit, text)) and not text.strip("0123456789./[]*-")


def _header_rule(written: str, name: str, words: str) -> Rule:
    if not name.isascii() or not name.replace("-", "").replace("_", "").isalnum():
        raise _refusal(written, f"{name[:80]!r} is no header's name; {_FORMS}")
    if name.lower() == "body":
        raise _refusal(written, "rules read the header only; train such mail instead")
    return Rule(HEADER, f"{name}: {words}".strip(), name.lower().encode(), folded(words))


def _sender_rule(written: str, text: str) -> Rule:
    raw = text.encode(errors="replace")
    if masked(raw).count(b"@") > 1:
        raise _refusal(written, "it names several senders; give each a rule of its own")
    if ("<" in text or "(" in text) and (found := addresses(raw, 1)):
        text = found[0].decode(errors="replace")
    text = text.strip("<>").lstrip("*@.").replace(" @", "@").replace("@ ", "@").lower().rstrip(".")
    local, at, domain = text.rpartition("@")
    if "*" in text:
        raise _refusal(written, "a * is a wildcard only at the start, as in *@example.org")
    if "," in text or ";" in text:
        raise _refusal(written, "it names several senders; give each a rule of its own")
    name = normal_domain(domain.encode(errors="replace"))
    is_domain = name and b".." not in name and not name.translate(None, _IN_DOMAIN)
    is_literal = at and name.startswith(b"[")
    if " " in text or not (is_domain or is_literal):
        raise _refusal(written, _FORMS)
    if not at:
        return Rule(DOMAIN, text, name)
    if not (address := normal_address(text.encode(errors="replace"))):
        raise _refusal(written, _FORMS)
    return Rule(ADDRESS, local.replace('"', "") + at + domain, address)
