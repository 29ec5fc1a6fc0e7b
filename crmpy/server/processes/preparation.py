"""What the first process sees to before it takes mail."""

import asyncio
import dataclasses
import os
import resource
import socket
from contextlib import suppress
from email.message import EmailMessage
from importlib import import_module

from crmpy.errors import SettingsError, UnavailableError
from crmpy.filter import Filter
from crmpy.gateways import handover
from crmpy.server.log import log
from crmpy.server.options import ServerOptions
from crmpy.transport.addresses import Address, Listener
from crmpy.transport.relay import speaks_lmtp

# The client, the next hop, and a message that is spooled to the disk.
FILES_FOR_A_CONNECTION = 3
# The listeners and the ways to the helpers; in a helper, the database's readers.
FILES_FOR_A_WORKER = 256
# No client should wait for these, nor get a newer release's after an upgrade.
LOADED_ON_DEMAND = (
    "crmpy.mail.css.calculations",
    "crmpy.mail.containers.unpacking",
    "crmpy.quarantine.remains",
    "crmpy.training",
    "html.entities",
)


def within_file_limit(options: ServerOptions) -> ServerOptions:
    """Raise the limit on open files to what the options need, or else take fewer clients."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Web clients have a limit of their own, beside that for mail.
    each = FILES_FOR_A_CONNECTION * (2 if options.http or options.metrics else 1)
    needed = FILES_FOR_A_WORKER + each * options.max_connections
    # The rest is for a burst of clients, who are accepted before they can be turned away.
    wanted = 2 * needed if hard == resource.RLIM_INFINITY else min(2 * needed, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
    if not 0 <= soft < needed:
        return options
    fitting = max(1, (soft - min(FILES_FOR_A_WORKER, soft // 2)) // each)
    if fitting >= options.max_connections:
        return options
    log(f"the limit of {soft} open files allows each worker only {fitting} connections")
    return dataclasses.replace(options, max_connections=fitting)


def check_next_hop(options: ServerOptions) -> None:
    if options.smtp and options.relay and asyncio.run(speaks_lmtp(options.relay)):
        raise SettingsError(
            f"--relay {options.relay} speaks LMTP, and SMTP cannot pass back its answer for each "
            "recipient: use --lmtp instead of --smtp, and have the mail server send by LMTP"
        )


def warm_up(shared: Filter) -> None:
    """A database that cannot work is an error now, and every process shares the parsers."""
    sample = EmailMessage()
    sample["From"], sample["Subject"] = "Zoë <a@example.org>", "Zoë"
    sample.set_content("Zoë", cte="base64")
    html = '<style>p {color: red}</style><p><a href="http://example.org/">Zoë</a>'
    sample.add_alternative(html, subtype="html")
    shared.classify(bytes(sample))
    for name in LOADED_ON_DEMAND:
        import_module(name)


def pipe_listener(directory: str, options: ServerOptions) -> Listener | None:
    """Unless it was asked for, we do without if the folder is read-only or has a server."""
    if options.pipe is False:
        return None
    address = Address(path=handover.socket_path(directory))
    try:
        return Listener("pipe", address, 0o600, handover.short_socket_path(directory))
    except (UnavailableError, OSError):
        if options.pipe:
            raise
        return None


def tell_systemd() -> None:
    """sd_notify(3): units that are ordered after ours start only once we listen."""
    if name := os.environ.pop("NOTIFY_SOCKET", ""):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(b"READY=1", "\0" + name[1:] if name.startswith("@") else name)
