"""The server's settings, and the combinations that it refuses to start with."""

import ssl
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address

from crmpy.errors import SettingsError
from crmpy.transport.addresses import Address

PROTOCOLS = ("smtp", "lmtp", "spamd", "milter")


@dataclass(frozen=True)
class Options:
    """`crmpy serve --help` describes each and gives its default."""

    smtp: tuple[Address, ...]
    lmtp: tuple[Address, ...]
    spamd: tuple[Address, ...]
    milter: tuple[Address, ...]
    metrics: tuple[Address, ...]
    http: tuple[Address, ...]
    http_host: tuple[str, ...]
    pipe: bool | None
    relay: Address | None
    xclient: bool
    after_queue: bool
    reject_below: float | None
    quarantine: str | None
    subject_tag: str | None
    include_authenticated: bool
    per_user: bool
    allow_tell: bool
    allow: tuple[IPv4Network | IPv6Network, ...]
    socket_mode: int
    tls_cert: str | None
    tls_key: str | None
    require_tls: bool
    relay_tls: bool | None
    relay_ca: str | None
    workers: int
    max_size: int
    max_connections: int
    idle_timeout: float
    relay_timeout: float
    stop_timeout: float

    def __post_init__(self) -> None:
        if problem := self._address_problem() or self._handling_problem():
            raise SettingsError(problem)

    @property
    def listeners(self) -> list[tuple[str, Address]]:
        names = (*PROTOCOLS, "http", "metrics")
        return [(name, address) for name in names for address in getattr(self, name)]

    @property
    def acts_on_spam(self) -> bool:
        return self.reject_below is not None or bool(self.quarantine or self.subject_tag)

    def allows(self, host: str) -> bool:
        address = ip_address(host)
        if not self.allow:
            return address.is_loopback
        return any(address in network for network in self.allow)

    def server_tls(self) -> ssl.SSLContext | None:
        if not self.tls_cert:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            # With no password given, OpenSSL would ask the terminal for one.
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
        except ssl.SSLError:
            raise SettingsError(
                f"{self.tls_cert}: TLS needs a PEM certificate and its key, without a password"
            ) from None
        return context

    def client_tls(self) -> ssl.SSLContext | None:
        return tls_for_next_hop(self.relay, self.relay_tls, self.relay_ca) if self.relay else None

    def _address_problem(self) -> str | None:
        proxy = self.smtp or self.lmtp
        if not (proxy or self.spamd or self.milter or self.http or self.pipe):
            return "say where to listen: --milter, --smtp, --lmtp, --spamd, --http or --pipe"
        if proxy and not self.relay:
            return "--smtp and --lmtp need --relay, the server that takes the mail next"
        if self.relay and not (proxy or self.http or self.quarantine):
            return "--relay needs --smtp or --lmtp, or a --quarantine to release mail from"
        if self.xclient and not proxy:
            return "--xclient needs --smtp or --lmtp"
        for name, address in self.listeners:
            if not address.is_local and not self.allow:
                return f"--{name} {address} is open to other hosts: list the clients with --allow"
            if self.relay and address.receives(self.relay):
                return f"--relay {self.relay} is this server's own --{name} address"
        if proxy and any(network.prefixlen == 0 for network in self.allow):
            return "--allow for every address would make an open relay: list your own networks"
        return None

    def _handling_problem(self) -> str | None:
        if self.reject_below is not None and not self.reject_below <= 0:
            return "--reject-below is a pR, and spam's is negative: try --reject-below -4"
        if self.reject_below is not None and self.after_queue:
            return "--reject-below with --after-queue would send bounces to forged senders"
        can_stop_mail = self.smtp or self.lmtp or self.milter or self.http
        if (self.reject_below is not None or self.quarantine) and not can_stop_mail:
            return "--reject-below and --quarantine are for --smtp, --lmtp, --milter and --http"
        if self.subject_tag and not (self.subject_tag.isascii() and self.subject_tag.isprintable()):
            return "--subject-tag must be printable ASCII"
        if (self.tls_key or self.require_tls) and not self.tls_cert:
            return "--tls-key and --require-tls need --tls-cert"
        return None


def tls_for_next_hop(relay: Address, wanted: bool | None, ca: str | None) -> ssl.SSLContext | None:
    """Mail leaves this host encrypted unless --no-relay-tls says otherwise."""
    if wanted is False or (relay.is_local and not (wanted or ca)):
        return None
    try:
        return ssl.create_default_context(cafile=ca)
    except ssl.SSLError:
        raise SettingsError(f"{ca}: it holds no PEM certificate") from None
