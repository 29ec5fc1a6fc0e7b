"""The services that wrap links, and where each keeps the target.

Only their own hosts count: anyone else's `?url=` may name one site and lead to another.
"""

from crmpy.mail.mime.transfer import from_base64, unquoted

# For each site: how its hosts end, and the parameters that may hold the target.
_IN_A_PARAMETER = {
    b"outlook.com": (b".safelinks.protection.outlook.com", b"url"),
    b"office365.us": (b".safelinks.protection.office365.us", b"url"),
    b"outlook.cn": (b".safelinks.protection.partner.outlook.cn", b"url"),
    b"office.net": (b".teams.cdn.office.net", b"url"),
    b"cudasvc.com": (b"linkprotect.cudasvc.com", b"a"),
    b"symantec.com": (b"clicktime.symantec.com", b"u"),
    b"trendmicro.com": (b".trendmicro.com", b"url"),
    b"fireeye.com": (b".fireeye.com", b"u"),
    b"trustwave.com": (b"scanmail.trustwave.com", b"u"),
    b"titanhq.com": (b"linklock.titanhq.com", b"url"),
    b"mailanyone.net": (b".mailanyone.net", b"u"),
    b"facebook.com": (b".facebook.com", b"u"),
    b"instagram.com": (b"l.instagram.com", b"u"),
    b"youtube.com": (b"youtube.com", b"q"),
    b"linkedin.com": (b"linkedin.com", b"url"),
    b"duckduckgo.com": (b"duckduckgo.com", b"uddg"),
    b"slack-redir.net": (b"slack-redir.net", b"url"),
    b"vk.com": (b"vk.com", b"to"),
    b"googleadservices.com": (b"googleadservices.com", b"adurl"),
    b"doubleclick.net": (b"doubleclick.net", b"adurl"),
}
_PROOFPOINT = (b"proofpoint.com", b"urldefense.com", b"urldefense.us")
_CHECK_POINT = (b"checkpoint.com", b"avanan.click")
_MIMECAST = (b"mimecast.com", b"mimecastprotect.com")
_OTHERS = (b"sophos.com", b"cisco.com", b"awstrack.me", b"bing.com", b"ampproject.org")
REWRITERS = frozenset((*_IN_A_PARAMETER, *_PROOFPOINT, *_CHECK_POINT, *_MIMECAST, *_OTHERS))
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_RUN_LENGTHS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
_MOST_STARS = 20


def target_of(link: bytes, host: bytes, site: bytes) -> bytes:
    """What a link to one of the REWRITERS or to Google wraps, if anything."""
    path = link.partition(b"//")[2].partition(b"/")[2]
    if site in _IN_A_PARAMETER:
        ending, name = _IN_A_PARAMETER[site]
        is_search = path.startswith((b"results", b"search", b"share"))
        return _query(path, name) if host.endswith(ending) and not is_search else b""
    if site in _PROOFPOINT:
        return _proofpoint(path)
    if site in _CHECK_POINT:
        return path.partition(b"___")[2].partition(b"___")[0]
    if site in _MIMECAST:
        return b"https://" + _query(path, b"domain")
    if host.endswith(b".protection.sophos.com"):
        return _from_url_safe(_query(path, b"u")) or b"https://" + _query(path, b"d")
    if host == b"secure-web.cisco.com":
        return unquoted(path.partition(b"/")[2])
    if site == b"awstrack.me":
        return unquoted(path.partition(b"/")[2].partition(b"/")[0])
    if site == b"bing.com" and path.startswith(b"ck/"):
        return _from_url_safe(_query(path, b"u")[2:])
    if site == b"ampproject.org":
        return b"https://" + path.partition(b"/")[2].removeprefix(b"s/")
    if site.startswith(b"google.") and len(site) <= len(b"google.com.au"):
        if path.startswith(b"amp/"):
            return b"https://" + unquoted(path[4:].removeprefix(b"s/"))
        if path.startswith(b"url?"):
            target = _query(path, b"url") or _query(path, b"q")
            return (
                b"https://%b/%b" % (host, target.lstrip(b"/"))
                if target.startswith((b"amp/", b"/amp/"))
                else target
            )
    return b""


def _query(path: bytes, name: bytes) -> bytes:
    query = b"&" + path.partition(b"?")[2].replace(b"&amp;", b"&")
    return unquoted(query.partition(b"&%b=" % name)[2].partition(b"&")[0])


def _from_url_safe(text: bytes) -> bytes:
    return from_base64(text.translate(_URL_SAFE) + b"==")[0]


def _proofpoint(path: bytes) -> bytes:
    if path.startswith(b"v1/"):
        return _query(path, b"u")
    if path.startswith(b"v2/"):
        return unquoted(_query(path, b"u").translate(bytes.maketrans(b"-_", b"%/")))
    # Version 3 moves awkward characters to the end: a star stands for one, and `**A` for two.
    target, _, moved = path.partition(b"__")[2].rpartition(b"__;")
    characters = _from_url_safe(moved.partition(b"!")[0]).decode(errors="replace")
    for _ in range(_MOST_STARS):
        before, star, after = target.partition(b"*")
        if not star or not characters:
            break
        count = _RUN_LENGTHS.find(after[1:2]) + 2 if after.startswith(b"*") else 1
        target = before + characters[:count].encode() + after[2 if count > 1 else 0 :]
        characters = characters[count:]
    return target
