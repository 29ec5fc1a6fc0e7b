"""TLS for the clients that we serve, and for the next hop."""

import ssl

from crmpy.errors import SettingsError
from crmpy.transport.addresses import Address


def tls_for_clients(certificate: str, key: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password given, OpenSSL would ask the terminal for one.
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise SettingsError(
            f"{certificate}: TLS needs a PEM certificate and its key, without a password"
        ) from None
    return context


def tls_for_next_hop(relay: Address, wanted: bool | None, ca: str | None) -> ssl.SSLContext | None:
    """Mail leaves this host encrypted unless --no-relay-tls says otherwise."""
    if wanted is False or (relay.is_local and not (wanted or ca)):
        return None
    try:
        return ssl.create_default_context(cafile=ca)
    except ssl.SSLError:
        raise SettingsError(f"{ca}: it holds no PEM certificate") from None
