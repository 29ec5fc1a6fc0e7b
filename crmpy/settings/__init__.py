"""A database's settings: crmpy.toml, over CRM114's mailfilter.cf, over the defaults."""

from crmpy.settings.aliases import Aliases
from crmpy.settings.recipe import Recipe

__all__ = ["Recipe", "Settings"]


class Settings:
    """Every setting, with its default. A threshold of None is the classifier's own."""

    good_threshold: float | None = None
    spam_threshold: float | None = None
    thick_threshold: float | None = None
    decision_length = 16_000  # As in CRM114's own mailfilter.cf.
    ledger_megabytes = 256  # Some 40,000 messages of ordinary size.
    history_days = 0
    site_reports = 0
    share_reports = False
    spam_headers = False
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    aliases = Aliases({})

    # From a CRM114 directory: the text is prepared as its mail scripts prepare it.
    script_text = False
    decode_base64 = False
    rewrites = b""
    priority_list = b""

    def __init__(self, recipe: Recipe | None = None) -> None:
        self.recipe = recipe or Recipe()
        # crmpy.toml's [serve], [watch] and [fleet]; whoever reads a table checks it.
        self.tables: dict[str, dict[str, object]] = {}
