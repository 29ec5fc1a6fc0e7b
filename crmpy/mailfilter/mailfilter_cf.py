"""CRM114's mailfilter.cf, and the settings that a CRM114 directory stands for."""

import os

from crmpy.errors import SettingsError
from crmpy.settings import Recipe, Settings
from crmpy.settings.recipe import CRM114_CLASSIFIERS, FLAGS

FILE_NAME = "mailfilter.cf"

# These give the same bytes for well-formed base64, so the built-in decoder stands in for them.
_PLAIN_DECODERS = ("openssl base64 -d", "base64 -d", "mewdecode", "mimencode -d", "mimencode -u")
_UNSUPPORTED_SWITCHES = ("expand_urls", "undo_interruptus")


def text_lines(content: bytes) -> list[bytes]:
    """The lines of a settings file, however an editor saved it."""
    return content.removeprefix(b"\xef\xbb\xbf").splitlines()


def finite_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < float("inf") else None


def classifier_and_flags(words: list[str]) -> tuple[str, str]:
    """From the lower-case words between CRM114's angle brackets, as in <osb unique>."""
    words = ["markovian" if word == "markov" else word for word in words]
    known = CRM114_CLASSIFIERS + FLAGS
    for word in words:
        if word not in known:
            raise SettingsError(f"the flag {word!r} is not one of {', '.join(known)}")
    named = [name for name in CRM114_CLASSIFIERS if name in words]
    if len(named) > 1:
        raise SettingsError(f"the flags name more than one classifier: {' and '.join(named)}")
    return named[0] if named else "markovian", " ".join(word for word in words if word in FLAGS)


class MailfilterConfig:
    """The `:name: /value/` lines of one file. A name that is not set has the empty value."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.values: dict[str, str] = {}
        with open(path, "rb", buffering=0) as file:
            lines = os.fsdecode(b"\n".join(text_lines(file.read()))).split("\n")
        for line in lines:
            if "/" in line and (line := line.lstrip(" \t")).startswith(":"):
                name, _, rest = line[1:].partition(":")
                value, closed, _ = rest.lstrip(" \t").rpartition("/")
                if closed and value.startswith("/"):
                    self.values[name] = value[1:]

    def text(self, name: str) -> str:
        return self.values.get(name, "")

    def is_on(self, name: str) -> bool:
        return "yes" in self.text(name)

    def number(self, name: str, default: float) -> float:
        if not self.text(name).strip():
            return default
        if (number := finite_number(self.text(name))) is None:
            raise self.refusal(name, "is not a number")
        return number

    @property
    def thick_threshold(self) -> float:
        return self.number("thick_threshold", 10.0)

    def refusal(self, name: str, cause: str) -> SettingsError:
        return SettingsError(f"{self.path}: :{name}: /{self.text(name)}/ {cause}")

    def settings(self, prefix: str) -> Settings:
        """All that decides a score. The .mfp files are looked for behind `prefix`."""
        for name in _UNSUPPORTED_SWITCHES:
            if self.is_on(name):
                raise self.refusal(name, "is not supported: set it to /no/")
        settings = Settings(self.recipe())
        settings.script_text = True
        settings.thick_threshold = thick = self.thick_threshold
        settings.good_threshold = self.number("good_threshold", thick)
        settings.spam_threshold = self.number("spam_threshold", -thick)
        settings.decision_length = int(self.number("decision_length", Settings.decision_length))
        if settings.decision_length < 1:
            raise self.refusal("decision_length", "must be at least 1")
        settings.decode_base64 = self.is_on("do_base64")
        decoder = " ".join(map(os.path.basename, self.text("mime_decoder").split()))
        if settings.decode_base64 and decoder not in _PLAIN_DECODERS:
            raise self.refusal("mime_decoder", "is not supported: use /openssl base64 -d/")
        if self.is_on("rewrites_enabled"):
            settings.rewrites = read_rules(prefix + "rewrites.mfp")
        settings.priority_list = read_rules(prefix + "priolist.mfp")
        return settings

    def recipe(self) -> Recipe:
        if "clf" not in self.values:
            raise SettingsError(f"{self.path} has no :clf: line to name the classifier")
        try:
            classifier, flags = classifier_and_flags(self.text("clf").lower().split())
        except SettingsError as error:
            raise self.refusal("clf", f"is not supported: {error}") from None
        recipe = Recipe(classifier, flags=flags, token_pattern=self.text("lcr"))
        if recipe.token_pattern:
            from crmpy.mailfilter.posix_regex import PosixPattern  # Few deliveries need it.

            PosixPattern(os.fsencode(recipe.token_pattern), where=f"{self.path}: :lcr:")
        return recipe


def read_rules(path: str) -> bytes:
    """The content of an .mfp file. One that is missing holds no rules."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""


def read_crm114_settings(directory: str) -> Settings:
    """The settings of a directory that has a mailfilter.cf."""
    prefix = os.path.join(directory, "")
    return MailfilterConfig(prefix + FILE_NAME).settings(prefix)
