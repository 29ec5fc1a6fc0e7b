"""The keys of crmpy.toml, and the kind of value that each takes."""

FILE_NAME = "crmpy.toml"
FORMAT = 1

RECIPE_KEYS: dict[str, type] = {
    "classifier": str,
    "hash": str,
    "token_hash": str,
    "store": str,
    "buckets": int,
    "flags": str,
    "token_pattern": str,
    "numeric": bool,
}
TUNING_KEYS: dict[str, type] = {
    "good_threshold": float,
    "spam_threshold": float,
    "thick_threshold": float,
    "decision_length": int,
    "ledger_megabytes": int,
    "history_days": int,
    "site_reports": int,
    "share_reports": bool,
    "spam_headers": bool,
    "allow": list,
    "deny": list,
}
# Whoever reads one of these checks its keys.
TABLES = ("serve", "watch", "fleet")
ALIASES = "aliases"
TOP_KEYS: dict[str, type] = {
    "format": int,
    **RECIPE_KEYS,
    **TUNING_KEYS,
    **dict.fromkeys((*TABLES, ALIASES), dict),
}
