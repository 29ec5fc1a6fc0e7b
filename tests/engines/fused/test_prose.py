import random
import re

import pytest

from crmpy.engines.fused.prose import Prose

PIECES = [b" ", b" ", b" ", b"\n", b"\t", b"\r\n", b"\0", b">", b">From ", b"F", b"caf\xc3\xa9"]
PIECES += [b"a", b"the", b"letters", b"x" * 17, b"-" * 33, b"q1" * 20, b"www.a.example/" * 8]


def written(text, share):
    prose = Prose()
    prose.add(text, share)
    return bytes(prose.text[: prose.size]), prose.blobs


@pytest.mark.parametrize("share", [30, 200, 10_000])
def test_a_text_is_written_as_its_words_are_one_by_one(share):
    draw = random.Random(share)
    for _ in range(500):
        text = b"".join(draw.choices(PIECES, k=draw.randrange(80)))
        expected, blobs = b" ", 0
        for word in re.findall(rb">From(?= )|[^\0- ]+", text):
            if len(expected) <= share:
                word = word.replace(b">From", b"From") if word == b">From" else word
                more, is_blob = written(word, share + 1 - len(expected))
                expected, blobs = expected + more[1:], blobs + is_blob
        assert written(text + b" ", share) == (expected, blobs), text


def test_blanks_become_one_space_and_blobs_are_counted():
    text = b"\n>From here\ton,\r\n\r\n  read " + b"q1" * 30 + b" the  rest of it"
    assert written(text, 100) == (b" From here on, read the rest of it ", 1)
