"""What the pages share."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from crmpy.errors import SettingsError
from crmpy.filter import Filter
from crmpy.quarantine.held import Quarantine, Wanted
from crmpy.quarantine.release_settings import ReleaseSettings, find_release_settings
from crmpy.server.options import ServerOptions
from crmpy.user_links import UserLinks
from crmpy.web.access import Access
from crmpy.web.notices import Notices

# guarded(function, message, *arguments) gives function(shared, message, *arguments). It runs in a
# helper process, so that a message that hangs or crashes it only raises UnavailableError.
Guarded = Callable[..., Any]


@dataclass(frozen=True)
class Visitor:
    """Who sent a request: the administrator, a user with a link, or a stranger."""

    is_admin: bool = False
    # The administrator's cookie. A program that sends the token itself has none.
    session: str = ""
    user: str = ""
    # What the addresses of this visitor's pages start with.
    base: str = ""


class Context:
    def __init__(self, shared: Filter, options: ServerOptions, guarded: Guarded) -> None:
        self.shared = shared
        self.directory = shared.directory
        self.options = options
        self.guarded = guarded
        self.access = Access(shared.directory)
        self.links = UserLinks(shared.directory)
        self.notices = Notices()
        self.site = _site(shared.directory, options)
        self.quarantine = Quarantine(self.site.quarantine, shared.directory) if self.site else None

    def count_held(self, wanted: Wanted) -> int:
        return self.quarantine.count(wanted) if self.quarantine else 0


def context_of(request: Request) -> Context:
    context: Context = request.scope["crmpy.context"]
    return context


def visitor_of(request: Request) -> Visitor:
    visitor: Visitor = request.scope.get("crmpy.visitor") or Visitor()
    return visitor


def _site(directory: str, options: ServerOptions) -> ReleaseSettings | None:
    """A server with no quarantine of its own shows that of the server that last had one."""
    if options.quarantine:
        return ReleaseSettings.of(options)
    given = {"relay": str(options.relay)} if options.relay else {}
    try:
        site = find_release_settings(
            directory, given | ({} if options.per_user else {"per_user": False})
        )
    except SettingsError:
        return None
    return site if os.path.isdir(site.quarantine) else None
