"""A host's registered domain, by the Public Suffix List."""

from importlib.machinery import PathFinder

import cython
from cython.cimports.crmpy.mail.scanning import find_byte
from cython.cimports.crmpy.native import const_u8p, index

# No rule has more than seven labels.
MOST_DOTS = cython.declare(index, 8)
_rules = cython.declare(set, set())


def _load_rules() -> None:
    """The list is read as a file, since importing its package would add 7 ms to a delivery."""
    package = PathFinder.find_spec("publicsuffixlist")
    assert package
    assert package.submodule_search_locations
    with open(f"{package.submodule_search_locations[0]}/public_suffix_list.dat", "rb") as file:
        _rules.update(file.read().splitlines())


def registered_domain(host: bytes) -> bytes:
    """`example.co.uk` for `mail.example.co.uk`. The host is in lower case."""
    data: const_u8p = host
    size: index = len(host)
    dots: index = 0
    at: index
    for at in range(size):
        dots += data[at] == ord(".")
    if dots < 2:
        return host
    if not _rules:
        _load_rules()
    longer = suffix = host
    at = 0
    while dots:
        at = find_byte(data, ord("."), at, size) + 1
        dots -= 1
        if dots >= MOST_DOTS:
            continue
        parent: bytes = data[at:size]
        if b"!" + suffix in _rules:
            return suffix
        if suffix in _rules or b"*." + parent in _rules:
            return longer
        longer, suffix = suffix, parent
    return longer
