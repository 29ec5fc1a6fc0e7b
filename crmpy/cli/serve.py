"""crmpy serve"""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from crmpy.cli.options import db_option
from crmpy.errors import SettingsError
from crmpy.filter import Filter
from crmpy.server.options import ServerOptions
from crmpy.server.settings import parse_option, read_options


def _option(flag: str, metavar: str, text: str, shown: str = "") -> Callable[[Any], Any]:
    """An option that takes text. `shown` is its default, where that is not a plain number."""
    default = getattr(ServerOptions, flag[2:].replace("-", "_"))
    text += f" Default: {shown or default}." if default else ""
    return click.option(flag, metavar=metavar, multiple=default == (), help=text)


@click.command("serve")
@db_option
@_option("--smtp", "ADDR", "Proxy SMTP from here to --relay.")
@_option("--lmtp", "ADDR", "Proxy LMTP from here to --relay.")
@_option("--relay", "ADDR", "The next hop: an SMTP or LMTP server.")
@click.option("--xclient", is_flag=True, help="Name the first client to the next hop by XCLIENT.")
@_option("--spamd", "ADDR", "Answer spamc and Exim here.")
@_option("--milter", "ADDR", "Be Postfix's milter here.")
@click.option(
    "--pipe/--no-pipe",
    help="Work for crmpy filter, train and forget. Default: yes, beside any other listener.",
)
@_option("--http", "ADDR", "Serve the web pages and rspamd's protocol here, behind a token.")
@_option("--http-scan", "ADDR", "Only scan here, by rspamd's protocol, with no token.")
@_option("--http-host", "NAME", "Another name that clients use for --http.")
@_option("--public-url", "URL", "Where users reach the pages, for the links in digests.")
@_option("--local-domains", "DOMAIN", "A domain whose addresses may be sent a digest.")
@_option("--metrics", "ADDR", "Serve Prometheus metrics here, at /metrics.")
@click.option("--after-queue", is_flag=True, help="Carry mail over --max-size; never bounce it.")
@_option("--reject-below", "PR", "Reject spam with a lower pR.")
@_option("--quarantine", "MAILDIR", "Keep spam here instead.")
@_option("--subject-tag", "TEXT", "Put this before the Subject of spam.")
@click.option(
    "--include-authenticated",
    is_flag=True,
    help="Reject, quarantine and tag the spam of users who logged in, too.",
)
@click.option("--per-user/--no-per-user", help="Use each user's own training. Default: yes.")
@click.option("--allow-tell", is_flag=True, help="Let spamd clients train (spamc -L).")
@_option("--allow", "NETWORK", "Take TCP clients from here only. Default: loopback.")
@_option("--socket-mode", "MODE", "The permissions of Unix sockets.", "600")
@_option("--tls-cert", "FILE", "Offer STARTTLS with this certificate.")
@_option("--tls-key", "FILE", "Its key, if that is in another file.")
@click.option("--require-tls", is_flag=True, help="Take no mail before STARTTLS.")
@click.option(
    "--relay-tls/--no-relay-tls",
    help="Require verified STARTTLS of the next hop. Default: if it is another host.",
)
@_option("--relay-ca", "FILE", "Verify the next hop against this certificate.")
@_option("--workers", "N", "How many processes talk to clients.")
@_option("--max-size", "SIZE", "The largest message.", "64M")
@_option("--max-connections", "N", "The most clients at once, for each worker.")
@_option("--idle-timeout", "SECONDS", "How long a client may be silent.")
@_option("--relay-timeout", "SECONDS", "How long the next hop may be silent; twice after DATA.")
@_option("--stop-timeout", "SECONDS", "How long mail in flight has after SIGTERM.")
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
    from crmpy.server.health import check_requirements
    from crmpy.server.processes.supervisor import serve

    shared, typed = Filter.open(db), _typed(ctx, choices)
    options = read_options(shared.directory, typed)
    check_requirements(shared.directory, options)
    if options.http:
        from crmpy.web.app import make_app  # It needs an extra.
    serve(shared, options, typed, make_app if options.http else None)


def _typed(ctx: click.Context, choices: dict[str, Any]) -> dict[str, Any]:
    """The options that the command line gave, each checked."""
    typed = {}
    for name, value in choices.items():
        if ctx.get_parameter_source(name) is not ParameterSource.DEFAULT:
            try:
                parsed = parse_option(name, value)
            except SettingsError as error:
                raise click.BadParameter(
                    str(error), ctx, param_hint=f"--{name.replace('_', '-')}"
                ) from None
            # A file's whole path, so that `crmpy check` finds it from any folder.
            typed[name] = parsed if isinstance(parsed, str) else value
    return typed
