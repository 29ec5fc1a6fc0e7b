"""Reading the server's options from text, as typed or as crmpy.toml's [serve] table has them."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
from urllib.parse import urlsplit

from crmpy.database.last_good import file_table
from crmpy.errors import SettingsError
from crmpy.server.options import PROTOCOLS, ServerOptions
from crmpy.settings.toml import FILE_NAME, check_keys, refusal
from crmpy.transport.addresses import Address

LARGEST_SIZE = 1 << 30
_FLAGS = "pipe xclient after_queue include_authenticated per_user allow_tell require_tls relay_tls"
_PEM_FILES = ("tls_cert", "tls_key", "relay_ca")


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip())
    except ValueError:
        if "/" in text or text.strip("0123456789. ") == "":
            raise ValueError(f"{text!r} is not a network, like 10.0.0.0/24") from None
        raise ValueError(
            f"{text!r} is not a network, like 10.0.0.0/24. If it is a sender to allow, "
            "move its line above the [serve] line"
        ) from None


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


def _flag(text: str) -> bool:
    if text.lower() in ("true", "t", "yes", "y", "on", "1"):
        return True
    if text.lower() in ("false", "f", "no", "n", "off", "0"):
        return False
    raise ValueError(f"{text!r} is not true or false")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None


def _count(most: int, text: str) -> int:
    if not (text.isdecimal() and 0 < float(text) <= most):
        raise ValueError(f"{text} is not a whole number from 1 to {most:,}")
    return int(text)


def _seconds(text: str) -> float:
    if not 0 < (seconds := _number(text)) <= 86_400:
        raise ValueError(f"{text} is not a number of seconds over 0, up to a day")
    return seconds


def _pem_file(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise ValueError(f"{path} is not a file that this account can read")
    return os.path.abspath(path)


def _public_url(text: str) -> str:
    url = urlsplit(text.strip())
    is_plain = re.fullmatch(r"([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?", url.netloc, re.I | re.A)
    if url.scheme not in ("http", "https") or not is_plain:
        raise ValueError(f"{text!r} is not an address like https://spam.example.org")
    if url.path.strip("/") or url.query or url.fragment:
        raise ValueError(f"{text!r} has a path, but the pages must be at the root of their name")
    return f"{url.scheme}://{url.netloc.lower()}"


def _domain(text: str) -> str:
    domain = text.strip().lower().removeprefix("@").removesuffix(".")
    if not re.fullmatch(r"[\w-]++(?:\.[\w-]++)*+", domain):
        raise ValueError(f"{text!r} is not one domain, like example.org")
    return domain


# Each raises ValueError or SettingsError, with the reason.
PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys((*PROTOCOLS, "relay"), Address.parse),
    **dict.fromkeys(_FLAGS.split(), _flag),
    **dict.fromkeys(_PEM_FILES, _pem_file),
    **dict.fromkeys(("idle_timeout", "relay_timeout", "stop_timeout"), _seconds),
    "http_host": str,
    "public_url": _public_url,
    "local_domains": _domain,
    "reject_below": _number,
    "quarantine": os.path.abspath,
    "subject_tag": str,
    "allow": _network,
    "socket_mode": _mode,
    "workers": partial(_count, 256),
    "max_size": _size,
    "max_connections": partial(_count, 1_000_000),
}


def parse_option(name: str, value: object, folder: str = "") -> Any:
    """A value or a list of them, each read as if typed. A file's path starts at `folder`."""
    takes_many = isinstance(getattr(ServerOptions, name), tuple)
    values = value if takes_many and isinstance(value, list | tuple) else [value]
    if any(isinstance(item, list | dict) for item in values):
        raise SettingsError("it takes one value")
    texts = [str(item) for item in values]
    if name in ("quarantine", *_PEM_FILES):
        texts = [os.path.join(folder, os.path.expanduser(text)) for text in texts]
    try:
        parsed = tuple(map(PARSERS[name], texts))
    except ValueError as error:
        raise SettingsError(str(error)) from None
    return parsed if takes_many else parsed[0]


def table_option(directory: str, name: str, value: object) -> Any:
    """One line of the [serve] table."""
    path = os.path.join(directory, FILE_NAME)
    check_keys({name: value}, PARSERS, path, "serve")
    try:
        return parse_option(name, value, directory)
    except SettingsError as error:
        raise refusal(path, "serve", name, f"[serve] {name}: {error}") from None


def serve_table(directory: str) -> dict[str, object]:
    return dict(file_table(directory).get("serve", {}))


def read_table_options(directory: str) -> dict[str, Any]:
    """The [serve] table, with the values as `ServerOptions` has them."""
    return {name: table_option(directory, name, it) for name, it in serve_table(directory).items()}


def read_options(
    directory: str, typed: Mapping[str, object], table: Mapping[str, object] | None = None
) -> ServerOptions:
    """What was `typed` on the command line, over the [serve] table."""
    lines = (serve_table(directory) if table is None else table).items()
    chosen = {name: table_option(directory, name, it) for name, it in lines if name not in typed}
    options = ServerOptions(
        **chosen, **{name: parse_option(name, it) for name, it in typed.items()}
    )
    options.check()
    return options
