"""Finding the spam-like passages of a text, which padding around or between them cannot outvote.

Each word is worth its log ratio between spam and ham. The passages are the runs of words with the
greatest total worth, when each run costs a fixed price (Csűrös, 2004). One pass finds them.
"""

import cython
from cython.cimports.crmpy.engines.fused.keys import Keys
from cython.cimports.crmpy.engines.fused.margin import Margin
from cython.cimports.crmpy.engines.fused.prose import Prose
from cython.cimports.crmpy.engines.fused.words import Words
from cython.cimports.crmpy.engines.hashing import Scheme
from cython.cimports.crmpy.native import f32, f32s, index
from cython.cimports.libc.math import copysignf, fabsf, sqrtf

from crmpy.engines.fused.view_table import MOST_FEATURES, VIEWS, WORDS

# In natural log ratios. The toll on each word keeps out what says nothing, such as gibberish. No
# word is worth over a third of a run's price, so that one odd word neither makes nor ends a run.
TOLL = cython.declare(f32, 0.1)
PRICE = cython.declare(f32, 12)
MOST_WORTH = cython.declare(f32, 4)
WORDS_ID = cython.declare(index, VIEWS[WORDS].id)
# As much as the views read of a text, and all the text that a message can have once abridged.
PASSAGE_BYTES = cython.declare(index, 4000)
LONGEST_TEXT = cython.declare(index, 1 << 18)


@cython.final
@cython.cclass
class PassageFinder:
    """After a search, `size` is that of the text searched."""

    _margin: Margin
    _keys: Keys
    _prose: Prose
    _words: Words
    _worths: f32s
    size = cython.declare(index, visibility="readonly")

    def __init__(self, scheme: Scheme, margin: Margin) -> None:
        """`margin` is on the model's stores, and is for this finder alone."""
        self._margin = margin
        self._keys = Keys(scheme)
        self._prose, self._words = Prose(), Words(scheme)
        self._worths = memoryview(bytearray(4 * MOST_FEATURES)).cast("f")

    def find(self, texts: list[bytes]) -> bytes:
        """The passages, joined, as Prose writes them. Of too many, the weightiest."""
        self._prose.clear()
        for text in texts:
            self._prose.add(text, LONGEST_TEXT - self._prose.size)
        self.size = self._prose.size
        words: Words = self._words
        words.split(cython.address(self._prose.text[0]), self.size, True)
        runs: list[tuple[float, int, int]] = self._runs(words)
        runs.sort(reverse=True)
        spans: list[tuple[int, int]] = []
        room: index = PASSAGE_BYTES
        start: index
        end: index
        for _, start, end in runs:
            if room > 0:
                spans.append((start, min(end, start + room)))
                room -= end - start + 1
        return b"".join([words.text[start:end] + b" " for start, end in sorted(spans)])

    @cython.cfunc
    def _runs(self, words: Words) -> list[tuple[float, int, int]]:
        """Each run's worth, and where its text starts and ends."""
        runs: list[tuple[float, int, int]] = []
        total: f32 = 0
        peak: f32 = 0
        first: index = 0
        start: index = 0
        last: index = 0
        while first < words.count:
            self._keys.list_words(WORDS_ID, words, first, words.count)
            self._margin.weigh_each(self._keys.keys, self._keys.count, self._worths)
            worths = cython.address(self._worths[0])
            at: index
            for at in range(self._keys.count):
                worths[at] = copysignf(min(sqrtf(fabsf(worths[at])), MOST_WORTH), worths[at]) - TOLL
            for at in range(self._keys.count):
                total += worths[at]
                if total > peak:
                    peak, last = total, first + at
                elif total <= 0 or total <= peak - PRICE:
                    if peak > PRICE:
                        runs.append((peak, words.starts[start], words.ends[last]))
                    total, peak, start = 0, 0, first + at + 1
            first += self._keys.count
        if peak > PRICE:
            runs.append((peak, words.starts[start], words.ends[last]))
        return runs
