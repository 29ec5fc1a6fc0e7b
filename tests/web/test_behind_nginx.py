"""The pages behind a real HTTPS proxy, set up by its recipe."""

from types import SimpleNamespace

from playwright.sync_api import expect

from crmpy.user_links import UserLinks
from tests.history.support import letter
from tests.server import programs
from tests.server.support import free_port
from tests.servers import make_certificate
from tests.support import program
from tests.web.support import BOB, button_in, hold

NAME = "spam.example.org"
TEMPORARY = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"


def test_signing_in_and_releasing(serve, db, hop, open_folder, visit):
    nginx, port, held = program("nginx"), free_port(), open_folder / "held"
    url = f"https://{NAME}:{port}"
    options = ["--http", 0, "--public-url", url, "--quarantine", held, "--relay", hop.port]
    server = serve(*options, db=db)
    certificate, key = make_certificate(open_folder)
    changes = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8114": f"127.0.0.1:{server.ports['http']}",
        f"/etc/letsencrypt/live/{NAME}/fullchain.pem": certificate,
        f"/etc/letsencrypt/live/{NAME}/privkey.pem": key,
    }
    folders = "".join(f"{it}_temp_path {open_folder}/{it};" for it in TEMPORARY)
    (open_folder / "nginx.conf").write_text(
        f"daemon off; pid {open_folder}/pid; events {{}} http {{ access_log {open_folder}/log;"
        f"{folders}\n{programs.recipe('nginx.conf', changes)}}}"
    )
    for subject in "first", "second":
        hold(db, held, letter(subject))
    command = [nginx, "-e", open_folder / "errors", "-c", open_folder / "nginx.conf"]
    outside = SimpleNamespace(url=url)
    with programs.running(command, port), visit(outside, False, ignore_https_errors=True) as page:
        page.goto(link := UserLinks(str(db)).url(url, BOB))
        button_in(page, "first", "Release").click()
        expect(page.get_by_role("status")).to_contain_text("Released “first”.")

        page.goto("/review")
        page.get_by_label("Token").fill((db / "http-token").read_text().strip())
        page.keyboard.press("Enter")
        button_in(page, "second", "Release").click()
        expect(page.get_by_role("status")).to_contain_text("Released “second”.")
        assert [(it["secure"], it["httpOnly"]) for it in page.context.cookies()] == [(True, True)]
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
    log = (open_folder / "log").read_text()
    assert (len(hop.mail), "/review" in log, link.rpartition("/")[2] in log) == (2, True, False)
