"""The names that stand for one user: crmpy.toml's [aliases] table."""

from crmpy.errors import SettingsError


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


def check_aliases(table: dict[str, list[str]], where: str) -> None:
    """Refuse a table in which a name could stand for two users."""
    users = {plain_name(user) for user in table}
    seen: dict[str, str] = {}
    for user in table:
        for alias in table[user]:
            name, owner = plain_name(alias), plain_name(user)
            if name.startswith("@") != owner.startswith("@"):
                raise SettingsError(
                    f"{where}: {alias!r} and {user!r} must both be users or @domains"
                )
            if name != owner and (name in users or seen.setdefault(name, owner) != owner):
                raise SettingsError(f"{where}: {alias!r} stands for two users; list it once")
