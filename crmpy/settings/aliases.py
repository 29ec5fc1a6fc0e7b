"""The names that stand for one user: crmpy.toml's [aliases] table."""


def plain_name(given: str) -> str:
    """Case-folded, and without +detail."""
    local, at, domain = given.strip().casefold().partition("@")
    return (local.partition("+")[0] or local) + at + domain


class Aliases:
    """Each key of the table is a user, or `@domain`, and its value lists their other names."""

    def __init__(self, table: dict[str, list[str]]) -> None:
        self._users = {
            plain_name(alias): plain_name(user) for user in table for alias in table[user]
        }

    def resolve(self, name: str) -> str:
        """The user whom a plain name stands for."""
        if name not in self._users:
            local, at, domain = name.partition("@")
            name = local + self._users.get(at + domain, at + domain)
        return self._users.get(name, name)

    def local_parts(self, user: str) -> set[str]:
        """What is before the @ in each name that may stand for this user, at any domain."""
        local = user.partition("@")[0]
        theirs = (it for it, owner in self._users.items() if owner.partition("@")[0] == local)
        return {local, *(it.partition("@")[0] for it in theirs)}


def alias_faults(table: dict[str, list[str]]) -> list[tuple[str, str]]:
    """Each user with a name that cannot stand for them, and why."""
    owners = {plain_name(user): plain_name(user) for user in table}
    faults = []
    for user in table:
        for alias in table[user]:
            name, owner = plain_name(alias), plain_name(user)
            if name.startswith("@") != owner.startswith("@"):
                faults.append((user, f"{alias!r} and {user!r} must both be users or @domains"))
            elif owners.setdefault(name, owner) != owner:
                faults.append((user, f"{alias!r} stands for two users; list it once"))
    return faults
