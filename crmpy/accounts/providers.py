"""What the big providers want in place of the password that their users first try."""

from typing import NamedTuple


class Provider(NamedTuple):
    # A name in its hosts' domain, and words of its greeting, in lower case.
    domains: tuple[str, ...]
    greetings: tuple[str, ...]
    advice: str


_PROVIDERS = (
    Provider(
        ("gmail", "googlemail"),
        ("gimap",),
        "Gmail needs an app password: turn on 2-Step Verification in your Google Account, "
        "then make one under App passwords",
    ),
    Provider(
        ("outlook", "office365", "hotmail"),
        ("microsoft exchange",),
        "Outlook.com and Microsoft 365 take no password over IMAP: use --oauth2 with a "
        "--password-command that prints an access token, as in the setup guide",
    ),
    Provider(
        ("yahoo", "aol"),
        ("imapgate", "imap server up and ready"),
        "Yahoo and AOL need an app password: make one under Account security",
    ),
    Provider(
        ("me", "icloud"),
        ("icloud", "iscream"),
        "Apple needs an app-specific password: make one in your Apple Account, "
        "under Sign-In and Security",
    ),
    Provider(
        ("fastmail", "messagingengine"),
        (),
        "Fastmail needs an app password with IMAP access: make one in Settings, "
        "under Privacy & Security",
    ),
    Provider(
        ("gmx", "web"),
        ("migmx", "miweb"),
        "GMX and WEB.DE turn IMAP off until you allow it, and again when it goes unused: "
        "turn it on in the mail settings, and check the password",
    ),
    Provider(
        ("163", "126", "188", "yeah"),
        ("coremail",),
        "NetEase needs an authorisation code in place of the password: turn on IMAP in the "
        "mail settings, which gives you one",
    ),
    Provider(
        (),
        ("proton",),
        "Proton Mail Bridge has a password of its own: copy it and the user's name from the "
        "Bridge's window, and check that the Bridge is signed in",
    ),
)
_ANY_PASSWORD = "check the user's name and the password; many providers need an app password"
_ANY_TOKEN = "check the user's name, and that the token is fresh and grants IMAP access"


def advice_on_refusal(host: str, greeting: str, oauth2: bool) -> str:
    """What to do about a refused login. The greeting names a provider behind another's host."""
    if oauth2:
        return _ANY_TOKEN
    for provider in _PROVIDERS:
        is_its_host = any(name in provider.domains for name in host.split(".")[-2:-1])
        if is_its_host or any(words in greeting.lower() for words in provider.greetings):
            return provider.advice
    return _ANY_PASSWORD
