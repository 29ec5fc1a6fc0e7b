"""The server's options, and the combinations that it refuses to start with."""

import ssl
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address

from crmpy.errors import SettingsError
from crmpy.transport.addresses import Address
from crmpy.transport.tls import tls_for_clients, tls_for_next_hop

# The listeners that a mail server sends all its mail to.
MAIL_PROTOCOLS = ("smtp", "lmtp", "spamd", "milter", "http_scan")
PROTOCOLS = (*MAIL_PROTOCOLS, "http", "metrics")


@dataclass(frozen=True)
class ServerOptions:
    """`crmpy serve --help` describes each."""

    smtp: tuple[Address, ...] = ()
    lmtp: tuple[Address, ...] = ()
    spamd: tuple[Address, ...] = ()
    milter: tuple[Address, ...] = ()
    metrics: tuple[Address, ...] = ()
    http: tuple[Address, ...] = ()
    http_scan: tuple[Address, ...] = ()
    http_host: tuple[str, ...] = ()
    # A scheme and a host, perhaps with a port, and no slash after them.
    public_url: str | None = None
    # In lower case.
    local_domains: tuple[str, ...] = ()
    pipe: bool | None = None
    relay: Address | None = None
    xclient: bool = False
    after_queue: bool = False
    reject_below: float | None = None
    quarantine: str | None = None
    subject_tag: str | None = None
    include_authenticated: bool = False
    per_user: bool = True
    allow_tell: bool = False
    allow: tuple[IPv4Network | IPv6Network, ...] = ()
    socket_mode: int = 0o600
    tls_cert: str | None = None
    tls_key: str | None = None
    require_tls: bool = False
    relay_tls: bool | None = None
    relay_ca: str | None = None
    workers: int = 1
    max_size: int = 64 << 20
    max_connections: int = 256
    idle_timeout: float = 300
    relay_timeout: float = 300
    stop_timeout: float = 60

    def check(self) -> None:
        if problem := self._address_problem() or self._handling_problem():
            raise SettingsError(problem)
        self.server_tls()
        self.client_tls()

    @property
    def listeners(self) -> list[tuple[str, Address]]:
        return [(name, address) for name in PROTOCOLS for address in getattr(self, name)]

    def allows(self, host: str) -> bool:
        address = ip_address(host)
        if not self.allow:
            return address.is_loopback
        return any(address in network for network in self.allow)

    def server_tls(self) -> ssl.SSLContext | None:
        return tls_for_clients(self.tls_cert, self.tls_key) if self.tls_cert else None

    def client_tls(self) -> ssl.SSLContext | None:
        return tls_for_next_hop(self.relay, self.relay_tls, self.relay_ca) if self.relay else None

    def _address_problem(self) -> str | None:
        proxy = self.smtp or self.lmtp
        if not (proxy or self.spamd or self.milter or self.http or self.http_scan or self.pipe):
            return "say where to listen: --milter, --smtp, --lmtp, --spamd, --http or --pipe"
        if proxy and not self.relay:
            return "--smtp and --lmtp need --relay, the server that takes the mail next"
        if self.relay and not (proxy or self.http or self.quarantine):
            return "--relay needs --smtp or --lmtp, or a --quarantine to release mail from"
        if self.xclient and not proxy:
            return "--xclient needs --smtp or --lmtp"
        taken: dict[Address, str] = {}
        for name, address in self.listeners:
            flag = "--" + name.replace("_", "-")
            if not address.is_local and not self.allow:
                return f"{flag} {address} is open to other hosts: list the clients with --allow"
            if self.relay and address.receives(self.relay):
                return f"--relay {self.relay} is this server's own {flag} address"
            if address in taken and (address.port or address.path):
                return f"{taken[address]} and {flag} cannot both listen on {address}"
            taken[address] = flag
        if proxy and any(network.prefixlen == 0 for network in self.allow):
            return "--allow for every address would make an open relay: list your own networks"
        return None

    def _handling_problem(self) -> str | None:
        if self.reject_below is not None and not self.reject_below <= 0:
            return "--reject-below is a pR, and spam's is negative: try --reject-below -4"
        if self.reject_below is not None and self.after_queue:
            return "--reject-below with --after-queue would send bounces to forged senders"
        can_stop_mail = self.smtp or self.lmtp or self.milter or self.http
        if self.reject_below is not None and not (can_stop_mail or self.http_scan):
            return "--reject-below is for --smtp, --lmtp, --milter, --http and --http-scan"
        if self.quarantine and not can_stop_mail:
            return "--quarantine is for --smtp, --lmtp, --milter and --http"
        if self.subject_tag and not (self.subject_tag.isascii() and self.subject_tag.isprintable()):
            return "--subject-tag must be printable ASCII"
        if (self.tls_key or self.require_tls) and not self.tls_cert:
            return "--tls-key and --require-tls need --tls-cert"
        return None
