"""A host's registered domain, by the Public Suffix List."""

from importlib.machinery import PathFinder

_rules: set[bytes] = set()


def _load_rules() -> None:
    """The list is read as a file, since importing its package would add 7 ms to a delivery."""
    package = PathFinder.find_spec("publicsuffixlist")
    assert package
    assert package.submodule_search_locations
    with open(f"{package.submodule_search_locations[0]}/public_suffix_list.dat", "rb") as file:
        _rules.update(file.read().splitlines())


def registered_domain(host: bytes) -> bytes:
    """`example.co.uk` for `mail.example.co.uk`. The host is in lower case."""
    if host.count(b".") < 2:
        return host
    if not _rules:
        _load_rules()
    # No rule has more than seven labels.
    labels = host.rsplit(b".", 8)
    longer = host
    for at in range(len(labels) - 1):
        suffix, parent = b".".join(labels[at:]), b".".join(labels[at + 1 :])
        if b"!" + suffix in _rules:
            return suffix
        if suffix in _rules or b"*." + parent in _rules:
            return longer
        longer = suffix
    return longer
