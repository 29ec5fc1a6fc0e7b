"""crmpy serve"""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from crmpy.cli.options import db_option
from crmpy.errors import SettingsError

LARGEST_SIZE = 1 << 30


class Parsed(click.ParamType[Any]):
    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except (ValueError, SettingsError) as error:
            self.fail(str(error), param, ctx)


def _address(text: str) -> object:
    from crmpy.transport.addresses import Address

    return Address.parse(text)


def _network(text: str) -> object:
    from ipaddress import ip_network

    return ip_network(text)


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,12}) ?(?:([KMG])(?:I?B)?)?", text.upper())
    size = int(found[1]) << 10 * " KMG".index(found[2] or " ") if found else 0
    if not 0 < size <= LARGEST_SIZE:
        raise ValueError(f"{text!r} is not a size up to 1G, like 500K or 64M")
    return size


def _mode(text: str) -> int:
    if not re.fullmatch(r"0?[0-7]{3}", text):
        raise ValueError(f"{text!r} is not a mode, like 660")
    return int(text, 8)


ADDRESS = Parsed("addr", _address)
PEM = click.Path(exists=True, dir_okay=False)


def _listener(name: str, text: str) -> Callable[[Any], Any]:
    return click.option(name, type=ADDRESS, multiple=True, help=text)


def _seconds(name: str, default: int, text: str) -> Callable[[Any], Any]:
    kind = click.FloatRange(0, 86_400, min_open=True)
    return click.option(name, type=kind, default=default, metavar="SECONDS", help=text)


@click.command("serve", context_settings={"show_default": True})
@db_option
@_listener("--smtp", "Proxy SMTP from here to --relay.")
@_listener("--lmtp", "Proxy LMTP from here to --relay.")
@click.option("--relay", type=ADDRESS, help="The next hop: an SMTP or LMTP server.")
@click.option("--xclient", is_flag=True, help="Name the first client to the next hop by XCLIENT.")
@_listener("--spamd", "Answer spamc and Exim here.")
@_listener("--milter", "Be Postfix's milter here.")
@click.option(
    "--pipe/--no-pipe",
    default=None,
    help="Work for crmpy filter, train and forget. Default: yes, beside any other listener.",
)
@_listener("--http", "Serve the web pages and rspamd's protocol here.")
@click.option(
    "--http-host", metavar="NAME", multiple=True, help="Another name that clients use for --http."
)
@_listener("--metrics", "Serve Prometheus metrics here, at /metrics.")
@click.option("--after-queue", is_flag=True, help="Carry mail over --max-size; never bounce it.")
@click.option("--reject-below", type=float, metavar="PR", help="Reject spam with a lower pR.")
@click.option("--quarantine", type=click.Path(), metavar="MAILDIR", help="Keep spam here instead.")
@click.option("--subject-tag", metavar="TEXT", help="Put this before the Subject of spam.")
@click.option(
    "--include-authenticated",
    is_flag=True,
    help="Reject, quarantine and tag the spam of users who logged in, too.",
)
@click.option("--per-user/--no-per-user", default=True, help="Use each user's own training.")
@click.option("--allow-tell", is_flag=True, help="Let spamd clients train (spamc -L).")
@click.option(
    "--allow",
    type=Parsed("network", _network),
    multiple=True,
    help="Take TCP clients from here only. Default: loopback.",
)
@click.option("--socket-mode", type=Parsed("mode", _mode), default="600", help="Of Unix sockets.")
@click.option("--tls-cert", type=PEM, help="Offer STARTTLS with this certificate.")
@click.option("--tls-key", type=PEM, help="Its key, if that is in another file.")
@click.option("--require-tls", is_flag=True, help="Take no mail before STARTTLS.")
@click.option(
    "--relay-tls/--no-relay-tls",
    default=None,
    help="Require verified STARTTLS of the next hop. Default: if it is another host.",
)
@click.option("--relay-ca", type=PEM, help="Verify the next hop against this certificate.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="Processes.")
@click.option("--max-size", type=Parsed("size", _size), default="64M", help="Of one message.")
@click.option(
    "--max-connections", type=click.IntRange(1), default=256, metavar="N", help="For each worker."
)
@_seconds("--idle-timeout", 300, "How long a client may be silent.")
@_seconds("--relay-timeout", 300, "How long the next hop may be silent; twice after a message.")
@_seconds("--stop-timeout", 60, "How long mail in flight has after SIGTERM.")
@click.pass_context
def command(ctx: click.Context, /, db: str | None, **choices: Any) -> None:
    """Filter mail for a mail server, for spamc or for crmpy filter.

    ADDR is PORT (on 127.0.0.1), HOST:PORT, or the path of a Unix socket. Any option can also be
    set in crmpy.toml's [serve] table, as max_size = "64M".

    \b
    Examples:
      crmpy serve --pipe
      crmpy serve --lmtp 7832 --relay 7833 --after-queue
      crmpy serve --milter 7831 --reject-below -4 --workers 4
    """
    from crmpy.cli import handover_server
    from crmpy.filter import Filter
    from crmpy.server.options import Options
    from crmpy.server.processes.supervisor import serve
    from crmpy.settings.toml import FILE_NAME, check_keys

    shared = Filter.open(db)
    table, folder = shared.settings.tables.get("serve", {}), shared.directory
    where = f"{os.path.join(folder, FILE_NAME)}: [serve]"
    check_keys(table, choices, where)
    for option in ctx.command.params:
        name = option.name or ""
        if name in table and ctx.get_parameter_source(name) is ParameterSource.DEFAULT:
            try:
                choices[name] = _from_file(ctx, option, table[name], folder)
            except click.BadParameter as error:
                raise SettingsError(f"{where}: {name}: {error.message}") from None
    options = Options(**choices)
    serve(
        shared, options, partial(handover_server.run, shared), _http_job if options.http else None
    )


def _http_job(*arguments: Any) -> Any:
    from crmpy.web import http_job  # It needs an extra.

    return http_job(*arguments)


def _from_file(ctx: click.Context, option: click.Parameter, value: object, folder: str) -> object:
    """A setting, read as if it had been typed. A file's path starts at the database."""
    values = value if isinstance(value, list) and option.multiple else [value]
    if any(isinstance(item, list | dict) for item in values):
        raise click.BadParameter("it takes one value")
    texts = [str(item) for item in values]
    if isinstance(option.type, click.Path):
        texts = [os.path.join(folder, os.path.expanduser(text)) for text in texts]
    return option.type_cast_value(ctx, texts if option.multiple else texts[0])
