"""The settings that decide what a model's files mean. Only `rebuild` can change them."""

from __future__ import annotations

from types import SimpleNamespace

from crmpy.errors import SettingsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HASHES = ("h1", "h1h2", "h64")
TOKEN_HASHES = ("strnhash", "mmh3")
STORES = ("css", "sdm")
FLAGS = ("microgroom", "unigram", "unique")
MOST_BUCKETS = 1 << 28  # Files of 2 to 3 GB, which a trainer must be able to hold in memory.


class _Traits:
    """A classifier's engine, its usual stages, and what else it can work with."""

    def __init__(
        self,
        engine: str,
        hash: str = "h1h2",
        token_hash: str = "strnhash",
        numeric: bool = False,
        flags: str | None = "microgroom",
        stores: tuple[str, ...] = STORES,
    ) -> None:
        self.engine = engine
        self.hash = hash
        self.token_hash = token_hash
        self.numeric = numeric
        self.flags = flags  # None if it takes neither flags nor a token pattern.
        self.stores = stores


_TRAITS = {
    "fused": _Traits("fused", "h64", "mmh3", numeric=True, flags=None),
    "osb": _Traits("classic", flags="microgroom unique"),
    "markovian": _Traits("classic"),
    "osbf": _Traits("classic", stores=("css",)),
    "winnow": _Traits("classic", stores=("css",)),
}
CLASSIFIERS = tuple(_TRAITS)
CRM114_CLASSIFIERS = ("osb", "markovian", "osbf", "winnow")
_CHOICES = {"classifier": CLASSIFIERS, "hash": HASHES, "token_hash": TOKEN_HASHES, "store": STORES}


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
        self.classifier = classifier
        self._check_choice("classifier")
        usual = _TRAITS[classifier]
        self.hash = hash or ("h1h2" if token_hash == "strnhash" else usual.hash)
        self.token_hash = token_hash or ("mmh3" if hash == "h64" else usual.token_hash)
        self.store = store
        self.buckets = buckets
        flags = (usual.flags or "") if flags is None else flags
        self.flags = " ".join(sorted(set(flags.lower().split())))
        self.token_pattern = "" if token_pattern == "[[:graph:]]+" else token_pattern
        self.numeric = usual.numeric if numeric is None else numeric
        self._refuse_what_cannot_work()

    def replace(self, **changes: Any) -> Recipe:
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
    def engine(self) -> str:
        """The package under `crmpy.engines` that runs it."""
        return _TRAITS[self.classifier].engine

    def __str__(self) -> str:
        return f"{self.classifier} ({self.hash}, {self.token_hash}, {self.store})"

    def _check_choice(self, key: str) -> None:
        if (value := getattr(self, key)) not in _CHOICES[key]:
            raise SettingsError(f"{key} must be one of {', '.join(_CHOICES[key])}, not {value!r}")

    def _refuse_what_cannot_work(self) -> None:
        for key in _CHOICES:
            self._check_choice(key)
        for flag in self.flags.split():
            if flag not in FLAGS:
                raise SettingsError(f"flags: {flag!r} is not one of {', '.join(FLAGS)}")
        if self.buckets and not 16 <= self.buckets <= MOST_BUCKETS:
            raise SettingsError(f"buckets must be from 16 to {MOST_BUCKETS}, not {self.buckets}")
        if self.hash == "h64" and self.token_hash == "strnhash":
            raise SettingsError("hash h64 needs a 64-bit token hash: use mmh3, not strnhash")
        traits, name = _TRAITS[self.classifier], self.classifier
        if self.store not in traits.stores:
            *most, last = [other for other in _TRAITS if self.store in _TRAITS[other].stores]
            able = f"{', '.join(most)} and {last}"
            raise SettingsError(f"store {self.store} is for {able}, not {name}")
        if traits.flags is None and (self.flags or self.token_pattern):
            raise SettingsError(f"flags and token_pattern are for CRM114's classifiers, not {name}")
