import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy.database.ledger import patch


def diff(old, new):
    out = memoryview(bytearray(len(new) + 16 - len(new) % 8))
    size, added = patch.diff(old, new, 0, out.cast("Q"))
    return bytes(out[:size]), added


@given(st.integers(1, 20_000), st.lists(st.tuples(st.integers(0), st.binary(max_size=40))))
def test_a_patch_its_spans_and_its_digest_all_lead_to_the_new_file(size, edits):
    old = bytes(range(256)) * (size // 256) + bytes(size % 256)
    new = bytearray(old)
    for at, data in edits:
        at %= size
        new[at : at + len(data)] = data[: size - at]
    data, added = diff(old, new)
    patched, copied = bytearray(old), bytearray(old)
    patch.apply(data, patched)
    for start, end in patch.spans(data):
        copied[start:end] = new[start:end]
    assert patched == copied == new
    assert (patch.digest(old) + added) % 2**64 == patch.digest(new)
    assert (patch.digest(old) == patch.digest(new)) == (old == new)


@pytest.mark.parametrize("header", [0, 2, 8 << 20 | 1, 2**64 - 2**20 + 1])
def test_a_patch_that_does_not_fit_is_refused(header):
    with pytest.raises(ValueError, match="does not fit"):
        patch.apply(header.to_bytes(8, "little") + b"12345678", bytearray(64))


def test_the_digest_is_part_of_the_format():
    assert patch.digest(b"crmpy's digest") == 6457497245338795590
