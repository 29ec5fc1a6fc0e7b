"""What the pages share."""

import os

from starlette.requests import Request

from crmpy.errors import SettingsError
from crmpy.filter import Filter
from crmpy.quarantine.held import Held, Quarantine
from crmpy.quarantine.site import Site, find_site
from crmpy.server.options import Options
from crmpy.web.access import Access


class Context:
    def __init__(self, shared: Filter, options: Options) -> None:
        self.shared = shared
        self.options = options
        self.access = Access(shared.directory)
        self.site = _site(shared.directory, options)
        self.quarantine = Quarantine(self.site.quarantine) if self.site else None

    def held(self) -> list[Held]:
        return self.quarantine.messages() if self.quarantine else []


def context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


def _site(directory: str, options: Options) -> Site | None:
    """A server for the pages alone shows the quarantine of the one that filters."""
    if options.quarantine:
        return Site.of(options)
    given = {"relay": str(options.relay)} if options.relay else {}
    try:
        site = find_site(directory, given | ({} if options.per_user else {"per_user": False}))
    except SettingsError:
        return None
    return site if os.path.isdir(site.quarantine) else None
