"""Each user's own allow and deny lists: a file in their folder, which needs no layer.

After the first line, each line is `allow` or `deny`, a space and a rule. It is not TOML because
every delivery for the user reads it.
"""

import os

from crmpy.database.configuration import read_or_empty
from crmpy.database.location import USERS, user_directory, user_folders
from crmpy.errors import DatabaseError

FILE_NAME = "rules"
MOST_RULES = 500
_FIRST_LINE = "crmpy rules 1"

# The allow list and the deny list.
RuleLists = tuple[tuple[str, ...], tuple[str, ...]]
NO_RULES: RuleLists = (), ()


def read_user_rules(root: str, user: str) -> RuleLists:
    directory = user_directory(root, user)
    if not (data := read_or_empty(directory, FILE_NAME)):
        return NO_RULES
    first, *lines = data.decode("utf-8-sig", "replace").splitlines() or [""]
    if first != _FIRST_LINE:
        raise DatabaseError(f"{directory}/{FILE_NAME}: it is damaged, or needs a newer crmpy")
    return _listed(lines, "allow "), _listed(lines, "deny ")


def _listed(lines: list[str], prefix: str) -> tuple[str, ...]:
    return tuple([line[len(prefix) :] for line in lines if line.startswith(prefix)])


def encode_user_rules(lists: dict[str, list[str]]) -> bytes:
    lines = [f"{kind} {rule}\n" for kind in lists for rule in lists[kind]]
    return f"{_FIRST_LINE}\n{''.join(lines)}".encode()


def users_with_rules(root: str) -> list[str]:
    folder = os.path.join(root, USERS)
    return [it for it in user_folders(root) if os.path.exists(os.path.join(folder, it, FILE_NAME))]
