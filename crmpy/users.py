"""The users of a database, as the command line and the pages list them."""

from collections.abc import Iterable
from typing import Any

from crmpy.errors import CrmpyError, describe
from crmpy.filter import Filter


def describe_users(shared: Filter, names: Iterable[str]) -> list[dict[str, Any]]:
    """As plain data. One user's damaged layer does not hide the others."""
    users = []
    for name in names:
        user = {"spam": 0, "ham": 0, "last_trained": None, "kept_mail_bytes": 0}
        try:
            status = shared.for_user(name).status(history=False)
            users.append({"user": name, **{key: status[key] for key in user}, "problem": None})
        except (CrmpyError, OSError) as error:
            users.append({"user": name, **user, "problem": describe(error)})
    return users
