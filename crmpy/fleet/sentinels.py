"""Asking the sentinels which server is the primary."""

from typing import Any

from valkey import Valkey
from valkey.exceptions import AuthenticationError, ResponseError, ValkeyError

Address = tuple[str, int]
# A user name and a password, either of which may be missing.
Login = tuple[str | None, str | None]


def find_primary(
    sentinels: list[Address], service: str, link: dict[str, Any], logins: list[Login]
) -> Address:
    """The library's own search hides a refused login, and needs more rights than a client has."""
    failures: list[ValkeyError] = []
    for sentinel in sentinels:
        try:
            if primary := _ask(sentinel, service, link, logins):
                return primary
            failures.append(ValkeyError(f"the sentinels know no service called {service!r}"))
        except ValkeyError as error:
            failures.append(error)
    # One that is down may come back, so the login is to blame only if all refused it.
    raise min(failures, key=lambda error: isinstance(error, AuthenticationError))


def _ask(
    sentinel: Address, service: str, link: dict[str, Any], logins: list[Login]
) -> Address | None:
    for username, password in logins:
        client: Any = Valkey(*sentinel, **link, username=username, password=password)
        try:
            found = client.execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", service)
            return (found[0].decode(), int(found[1])) if found else None
        except (AuthenticationError, ResponseError) as error:
            refusal = error
        finally:
            client.close()
    raise AuthenticationError(f"by the sentinel: {refusal}")
