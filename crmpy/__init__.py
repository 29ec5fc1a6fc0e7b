"""A learning spam filter that can also stand in for CRM114.

with Filter.open("db") as f:
    f.train(message, spam=True)
    verdict = f.classify(message)  # .label, .pr
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.database.lesson import Lesson as Lesson
    from crmpy.errors import CrmpyError as CrmpyError
    from crmpy.errors import DatabaseError as DatabaseError
    from crmpy.errors import InputError as InputError
    from crmpy.errors import SettingsError as SettingsError
    from crmpy.errors import UnavailableError as UnavailableError
    from crmpy.filter import Filter as Filter
    from crmpy.settings import Recipe as Recipe
    from crmpy.verdict import Evidence as Evidence
    from crmpy.verdict import Verdict as Verdict

__version__ = "0.3.0"

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "CrmpyError": "errors",
    "DatabaseError": "errors",
    "InputError": "errors",
    "SettingsError": "errors",
    "UnavailableError": "errors",
    "Evidence": "verdict",
    "Filter": "filter",
    "Lesson": "database.lesson",
    "Recipe": "settings",
    "Verdict": "verdict",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'crmpy' has no attribute {name!r}")
    return getattr(__import__(f"crmpy.{_HOMES[name]}", fromlist=[name]), name)
