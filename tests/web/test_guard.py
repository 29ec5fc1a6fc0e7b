"""Who may ask what, on a server of the test's own."""

import os
import re
import subprocess
import sys

import pytest

from crmpy.errors import SettingsError
from crmpy.web.access import Access
from tests.server.mail import HAM
from tests.server.support import connect, read_all, spamd
from tests.support import ROOT
from tests.web.support import Site

PAGES = ["/", "/history", "/review", "/check", "/users", "/rules", "/message/h1", "/nowhere"]
FORMS = ["/mark", "/undo", "/check", "/rules", "/users/remove", "/checkv2", "/learnham"]
NO_RULE = "kind=allow&remove=absent.example"


def session(site):
    """The cookie, and the key that its forms carry."""
    cookie = site.ask(f"/?token={site.token}").getheader("set-cookie")
    assert "HttpOnly" in cookie
    assert site.token not in cookie
    page = site.ask("/rules", Cookie=(cookie := cookie.partition(";")[0])).text
    return cookie, re.search(r'name="key" value="(\w+)"', page)[1]


def test_all_but_ping_needs_the_token(site):
    assert (site.db / "http-token").stat().st_mode & 0o777 == 0o600
    assert site.ask("/ping").text == "pong\r\n"
    cookie, _ = session(site)
    wrong = [{}, {"Password": "wrong\xe9"}, {"Authorization": "Bearer "}, {"Cookie": cookie + "0"}]
    for headers in wrong:
        assert {site.ask(f"{path}?token=x", **headers).status for path in PAGES} == {401}
        assert {site.ask(path, "a=b", **headers).status for path in FORMS} == {401}
    assert site.ask("/learnham", HAM, Cookie=cookie).status == 401
    assert site.ask("/users", Authorization=f"Bearer {site.token}").status == 200
    assert site.token not in site.server.log


def test_a_copied_cookie_is_refused_after_signing_out(site):
    (cookie, key), (other, _) = session(site), session(site)
    assert site.ask("/sign-out", f"key={key}", Cookie=cookie).status == 303
    assert [site.ask("/rules", Cookie=it).status for it in (cookie, other)] == [401, 200]
    restarted = Access(str(site.db))
    assert [restarted.is_session(it.partition("=")[2]) for it in (cookie, other)] == [False, True]


def test_other_hosts_and_sites_are_refused(site):
    for host in "other.example", f"localhost.other.example:{site.port}", "192.0.2.1", "[", "":
        assert site.ask("/", Password=True, Host=host).status == 403
    for host in "localhost:8000", "[::1]:8000", "LOCALHOST":
        assert site.ask("/users", Password=True, Host=host).status == 200
    cookie, key = session(site)
    form = f"{NO_RULE}&key={key}"
    assert site.ask("/rules", form, Cookie=cookie, Origin=site.url).status == 303
    assert site.ask("/rules", NO_RULE, Cookie=cookie, Origin=site.url).status == 403
    for origin in "http://other.example", "http://127.0.0.1:1", "null":
        assert site.ask("/rules", form, Cookie=cookie, Origin=origin).status == 403
    assert site.ask("/rules", form, Cookie=cookie, Sec_Fetch_Site="same-site").status == 403
    for back in "//other.example", "/%5Cother.example", "http://other.example":
        place = site.ask("/rules", f"{form}&back={back}", Cookie=cookie).getheader("location")
        assert place.startswith("/?notice=")
    policy = site.ask("/", Password=True).getheader("content-security-policy")
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_limits_and_nonsense(site):
    large = b"x" * (2 << 20)
    for path in "/checkv2", "/check":
        assert "over the limit of 1 MiB" in site.ask(path, large, Password=True).text
    assert site.ask("/checkv2", iter([large]), Password=True).status == 413
    assert site.ask("/sign-in", "token=" + "x" * 5000).status == 413
    assert site.ask("/sign-in", iter([b"token=x"])).status == 411
    with connect(site.port) as client:
        client.sendall(b"GET /ping HTTP/1.1\r\nLong: " + b"x" * 66_000)
        assert client.recv(100).startswith(b"HTTP/1.1 400")
    for path, status in {
        "/history?since=soon": 400,
        "/history?user=../x": 400,
        "/history?before=" + "9" * 30: 200,
        "/review?page=99&notice=x.y": 200,
        "/message/q..%2F..%2Fcrmpy.toml": 404,
        "/message/h" + "9" * 30: 404,
    }.items():
        assert site.ask(path, Password=True).status == status, path
    for path, form in ("/mark", "do=x"), ("/users/remove", "user=../x"):
        assert site.ask(path, form, Password=True).status == 400
    assert site.ask("/mark", "do=spam:pasted&pasted=%FF", Password=True).status == 303


def test_the_options_that_let_others_in(serve, db):
    options = ["--http", 0, "--allow", "127.0.0.2", "--http-host", "Mail.example.org"]
    site = Site(db, None, serve(*options, "--metrics", 0, db=db))
    assert site.ask("/ping").status == 403
    asked = site.ask("/checkv2", HAM, "127.0.0.2", Password=True, Host="mail.example.org:443")
    assert asked.status == 200
    scraper = connect(site.server.ports["metrics"], "127.0.0.2")
    scraper.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
    assert b'{gateway="http",outcome="judged",verdict="good"} 1' in read_all(scraper)
    site.server.stop()


def test_a_token_of_ones_own(tmp_path):
    (path := tmp_path / "http-token").write_bytes(b"\xef\xbb\xbfold password\r\n\r\n")
    path.chmod(0o644)
    assert Access(str(tmp_path)).is_token("old password")
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("\n")
    with pytest.raises(SettingsError, match="remove it to get a new token"):
        Access(str(tmp_path))


def test_metrics_need_none_of_the_web_extra(serve, db):
    absent = ["starlette", "uvicorn", "jinja2", "python_multipart"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent}))\nimport crmpy.__main__"
    command = [sys.executable, "-c", code]
    ports = serve("--spamd", 0, "--metrics", 0, db=db, command=command).ports
    spamd(ports["spamd"], "CHECK", HAM)
    for path, wanted in (b"/metrics", b'gateway="spamd"'), (b"/other", b" 404 "):
        (scraper := connect(ports["metrics"])).sendall(b"GET %b HTTP/1.0\r\n\r\n" % path)
        assert wanted in read_all(scraper)
    done = subprocess.run([*command, "serve", "--db", db, "--http", "0"], capture_output=True)
    assert (done.returncode, b"'web' extra" in done.stderr) == (os.EX_UNAVAILABLE, True)


def test_the_demo_prints_an_address_that_works():
    command = [ROOT / "scripts" / "demo", "--web", "--installed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            port, token = re.search(r":(\d+)/\?token=(\w+)", demo.stdout.readline()).groups()
            (client := connect(int(port))).sendall(
                f"GET /review HTTP/1.0\r\nPassword: {token}\r\n\r\n".encode()
            )
            assert b"data-row" in read_all(client).partition(b"<main")[2].partition(b"</main")[0]
        finally:
            demo.terminate()
        assert demo.wait(60) == 0
