"""CRM114's `learn` and `classify` on raw text: tokens, then features, stores and a score.

A delivery scores one short text. What only other work needs is imported where that work begins.
"""

from __future__ import annotations

import os
import sys

from crmpy.engines.batch import Features
from crmpy.engines.classic import windows
from crmpy.engines.classic.stores.matches import Matches
from crmpy.engines.classic.stores.store import open_store
from crmpy.engines.classic.tokens import Tokens
from crmpy.engines.hashing import Scheme
from crmpy.errors import SettingsError
from crmpy.settings.recipe import CRM114_CLASSIFIERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import TypeAlias

    from crmpy.engines.classic.scores import Scores
    from crmpy.engines.classic.stores.store import Image, Store
    from crmpy.engines.numeric import Quantities
    from crmpy.settings import Recipe

    Scorer: TypeAlias = Callable[
        [Features, Sequence[Store], Recipe, Matches, list[float] | None], Scores
    ]

# CRM114 reads no more of a text than this, and two of its classifiers no more tokens.
MOST_BYTES = 8_388_607
_MOST_TOKENS = {"osb": 131_071, "winnow": 262_144}
# Markovian has 16 features for each token, at some 60 bytes each. So a text that is longer than
# any mail script's is taken in parts, of few enough tokens to stay in the processor's cache.
_LONGEST_WHOLE_TEXT = 1 << 17
_TOKENS_IN_A_PART = 1024
# After this many texts it is a bulk run, which may repay an index of the stores. One delivery
# never gets this far, and so never imports that code.
_TEXTS_BEFORE_INDEXING = 20


def _scorer(classifier: str) -> Scorer:
    """Imported late, so that a delivery loads only the classifier that it uses."""
    if classifier not in CRM114_CLASSIFIERS:
        raise SettingsError(f"{classifier} is not one of CRM114's classifiers")
    name = f"crmpy.engines.classic.{classifier}"
    __import__(name)
    scorer: Scorer = sys.modules[name].score
    return scorer


class TextClassifier:
    """One of the four classifiers, as a recipe sets it up. It serves one thread at a time.

    `tokens` and `features` are those of the latest text. If there are `measurements`, their
    features follow each text's own.
    """

    measurements: Quantities | None = None

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.scheme = Scheme(recipe.hash, recipe.token_hash)
        # In CRM114's OSB and Winnow, a ^ in the pattern matches nowhere.
        caret_matches = recipe.classifier in ("markovian", "osbf")
        self.tokens = Tokens(self.scheme, os.fsencode(recipe.token_pattern), caret_matches)
        self.features = Features()
        self.score = _scorer(recipe.classifier)
        self._most_tokens = _MOST_TOKENS.get(recipe.classifier, MOST_BYTES)
        self._reach = 0 if recipe.has("unigram") else 4
        self._matches = Matches()
        self._texts_scored = 0

    def open(self, name: str, image: Image) -> Store:
        """One class's store. `name` is what errors and the statistics text call it."""
        return open_store(self.recipe, name, image)

    def extract(self, text: bytes) -> Features:
        """Every feature of the text, token by token, repeats included."""
        classifier, tokens, features = self.recipe.classifier, self.tokens, self.features
        tokens.read(text[:MOST_BYTES], self._most_tokens)
        if classifier == "osbf":
            tokens.merge_long()
            windows.pairs(tokens, features, 1)
        elif classifier == "markovian":
            windows.phrases(tokens, features, self._reach, 0, tokens.count)
        elif not self._reach:
            windows.singles(tokens, features)
        else:
            windows.pairs(tokens, features)
        if self.measurements:
            self.measurements.append_to(features, 0 if classifier == "markovian" else 1)
        (windows.wide_keys if classifier == "osbf" else windows.narrow_keys)(self.scheme, features)
        return features

    def learn(self, text: bytes, store: Store, refute: bool = False) -> None:
        """A full table raises DatabaseError, with part of the text learned."""
        step = -1 if refute else 1
        if self._is_long(text):
            from crmpy.engines.classic.stores.css_learning import LearningTable

            if isinstance(store, LearningTable):
                store.learn_in_parts(self._parts(text), step)
                return
        store.learn(self._to_learn(text), step)

    def restore(self, text: bytes, store: Store) -> None:
        """Undo a refute, as far as the store shows what it took.

        Learning the text would also add all the features that the refute never found.
        """
        from crmpy.engines.classic import repeats

        features = self._to_learn(text)
        # Only OSB's table tells a count that fell to 0 from one that was never there.
        least = 0 if (self.recipe.classifier, self.recipe.store) == ("osb", "css") else 1
        repeats.keep_at_least(features, memoryview(store.look_up(features)).cast("i"), least)
        store.learn(features, 1)

    def recount(self, store: Store, step: int) -> None:
        """Count one text more or fewer, and change no feature."""
        self.features.count = 0
        store.learn(self.features, step)

    def _to_learn(self, text: bytes) -> Features:
        from crmpy.engines.classic import repeats

        recipe = self.recipe
        features = self.extract(text)
        if recipe.classifier == "winnow" or (recipe.classifier == "osb" and recipe.has("unique")):
            repeats.sort_unique(features)
        elif recipe.store == "sdm" and recipe.has("unique"):
            repeats.drop_repeats(features)
        return features

    def classify(
        self, text: bytes, stores: Sequence[Store], shares: list[float] | None = None
    ) -> Scores:
        """With two classes, an empty list `shares` gets the part of the pR of each feature that
        is then left in `features`.
        """
        self._texts_scored += 1
        if self._texts_scored == _TEXTS_BEFORE_INDEXING:
            from crmpy.engines.classic.stores.merged import MergedMatches

            self._matches = MergedMatches()
        if shares is None and self._is_long(text):
            from crmpy.engines.classic.markovian import score_in_parts

            return score_in_parts(self._parts(text), stores, self.recipe, self._matches)
        return self.score(self.extract(text), stores, self.recipe, self._matches, shares)

    def _is_long(self, text: bytes) -> bool:
        return len(text) > _LONGEST_WHOLE_TEXT and self.recipe.classifier == "markovian"

    def _parts(self, text: bytes) -> Iterator[Features]:
        """What `extract` gives for Markovian, a batch at a time."""
        tokens, features = self.tokens, self.features
        tokens.read(text[:MOST_BYTES], self._most_tokens)
        for start in range(0, max(tokens.count, 1), _TOKENS_IN_A_PART):
            stop = start + _TOKENS_IN_A_PART
            windows.phrases(tokens, features, self._reach, start, stop)
            if self.measurements and stop >= tokens.count:
                self.measurements.append_to(features, 0)
            windows.narrow_keys(self.scheme, features)
            yield features
