import mmh3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.engines.hashing import Scheme


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        (b"", 0),
        (b"a", 0xB30BBB0B),
        (b"hello", 0x0828D01B),
        (b"\xff\xfe\x80", 0x3A61367B),
        (b"a\0b", 0x79EB0292),
        (b"0123456789" * 100, 0x9076F9F9),
    ],
)
def test_strnhash_gives_crm114s_values(token, expected):
    assert Scheme("h1h2", "strnhash").hash_of(token) == expected


@given(st.binary(min_size=70, max_size=70))
def test_murmur_agrees_with_the_library_at_every_length(data):
    for size in range(len(data)):
        token = data[:size]
        assert Scheme("h1h2", "mmh3").hash_of(token) == mmh3.hash(token, signed=False)
        assert Scheme("h64", "mmh3").hash_of(token) == mmh3.hash64(token, signed=False)[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("h1", 0x0C7075B6), ("h1h2", 0x1F00BE60_0C7075B6), ("h64", 0x5_0C7075B6)],
)
def test_each_scheme_keeps_its_own_bits(name, expected):
    assert Scheme(name, "mmh3").key_of(0xB30BBB0B, 0xDEADBEEF, 2) == expected
