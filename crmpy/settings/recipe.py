"""The settings that decide what a model's files mean. Only `rebuild` can change them."""

from __future__ import annotations

from types import SimpleNamespace

from crmpy.errors import SettingsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CLASSIFIERS = ("fused", "osb", "markovian", "osbf", "winnow")
HASHES = ("h1", "h1h2", "h64")
TOKEN_HASHES = ("strnhash", "mmh3")
STORES = ("css", "sdm")
FLAGS = ("microgroom", "unigram", "unique")
MOST_BUCKETS = 1 << 28

_CHOICES = {"classifier": CLASSIFIERS, "hash": HASHES, "token_hash": TOKEN_HASHES, "store": STORES}
_DEFAULT_FLAGS = {
    "osb": "microgroom unique",
    "markovian": "microgroom",
    "osbf": "microgroom",
    "winnow": "microgroom",
}


class Recipe(SimpleNamespace):
    """A classifier on a hash scheme and a store. What is left out takes its usual value.

    `buckets` is the size of a new file, 0 for the classifier's own default. `flags` and
    `token_pattern` are CRM114's. `Recipe(**vars(recipe))` equals `recipe`.
    """

    def __init__(
        self,
        classifier: str = "fused",
        hash: str | None = None,
        token_hash: str | None = None,
        store: str = "css",
        buckets: int = 0,
        flags: str | None = None,
        token_pattern: str = "",
        numeric: bool | None = None,
    ) -> None:
        fused = classifier == "fused"
        self.classifier = classifier
        self.hash = hash or ("h64" if fused and token_hash != "strnhash" else "h1h2")
        self.token_hash = token_hash or ("mmh3" if fused or hash == "h64" else "strnhash")
        self.store = store
        self.buckets = buckets
        flags = _DEFAULT_FLAGS.get(classifier, "") if flags is None else flags
        self.flags = " ".join(sorted(set(flags.lower().split())))
        self.token_pattern = "" if token_pattern == "[[:graph:]]+" else token_pattern
        self.numeric = fused if numeric is None else numeric
        self._refuse_what_cannot_work()

    def but(self, **changes: Any) -> Recipe:
        """This recipe with some parts changed, and the parts that depend on those as usual."""
        kept = vars(self).copy()
        if changes.get("classifier", self.classifier) != self.classifier:
            kept = {}
        elif changes.get("hash") == "h64" or changes.get("token_hash") == "strnhash":
            del kept["hash"], kept["token_hash"]
            kept["hash"] = None if self.hash == "h64" else self.hash
        return Recipe(**kept | changes)

    def has(self, flag: str) -> bool:
        return flag in self.flags.split()

    @property
    def crm114_files(self) -> bool:
        """Whether the model's files are CRM114's own, which other programs may write to."""
        stages = (self.hash, self.token_hash, self.store, self.numeric)
        return self.classifier != "fused" and stages == ("h1h2", "strnhash", "css", False)

    def __str__(self) -> str:
        return f"{self.classifier} ({self.hash}, {self.token_hash}, {self.store})"

    def _refuse_what_cannot_work(self) -> None:
        for key, choices in _CHOICES.items():
            if (value := getattr(self, key)) not in choices:
                raise SettingsError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
        for flag in self.flags.split():
            if flag not in FLAGS:
                raise SettingsError(f"the flag {flag!r} is not one of {', '.join(FLAGS)}")
        if self.buckets and not 16 <= self.buckets <= MOST_BUCKETS:
            raise SettingsError(f"buckets must be from 16 to {MOST_BUCKETS}, not {self.buckets}")
        if self.hash == "h64" and self.token_hash == "strnhash":
            raise SettingsError("hash h64 needs a 64-bit token hash: use mmh3, not strnhash")
        if self.store == "sdm" and self.classifier in ("osbf", "winnow"):
            raise SettingsError(f"store sdm is for fused, osb and markovian, not {self.classifier}")
        if self.classifier == "fused" and (self.flags or self.token_pattern):
            raise SettingsError("flags and token_pattern are for CRM114's classifiers, not fused")
