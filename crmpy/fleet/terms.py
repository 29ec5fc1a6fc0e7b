"""The settings that decide what is learned. Hosts that differed in them would drift apart."""

from hashlib import blake2b
from typing import Any

from crmpy.errors import SettingsError
from crmpy.settings import Settings

_TUNING = (
    # A message is learned until it is past its threshold.
    "good_threshold",
    "spam_threshold",
    "thick_threshold",
    "decision_length",
    "ledger_megabytes",
    "script_text",
    "decode_base64",
)


def terms_of(settings: Settings) -> dict[str, Any]:
    rewrites = blake2b(settings.rewrites, digest_size=4).hexdigest() if settings.rewrites else None
    tuning = {key: getattr(settings, key) for key in _TUNING}
    return {**vars(settings.recipe), **tuning, "rewrites.mfp": rewrites}


def check_terms(settings: Settings, theirs: dict[str, Any], with_recipe: bool = True) -> None:
    for key, value in terms_of(settings).items():
        if value != theirs.get(key, value) and (with_recipe or key not in vars(settings.recipe)):
            raise SettingsError(
                f"{key} is {_shown(value)} here but {_shown(theirs[key])} in the fleet, so "
                "this host would learn differently; change it here, or change the fleet's with "
                "crmpy sync --publish"
            )


def _shown(value: object) -> str:
    return "not set" if value is None else repr(value)
