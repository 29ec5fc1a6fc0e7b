"""rspamd's HTTP protocol, for rspamc and all that was written for it. Its score is minus the pR."""

import sys
from io import BytesIO
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from crmpy.errors import InputError
from crmpy.history.folding import readable
from crmpy.mail.mime.charsets import field_text
from crmpy.mail.mime.header import field_value
from crmpy.mail.splice import verdict_fields
from crmpy.server.handling import Count, Handling, Reporter
from crmpy.server.judge import Judge
from crmpy.server.log import cause
from crmpy.server.processes.dispatcher import QUICK_BYTES
from crmpy.verdict import SPAM, Verdict
from crmpy.web.context import Context
from crmpy.web.rendering import size_text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PATHS = ("/checkv2", "/learnspam", "/learnham")
GATEWAY = "http"
ALREADY_LEARNED = 208


class Rspamd:
    def __init__(self, context: Context, count: Count | None) -> None:
        self._options = context.options
        self._judge = Judge(context.shared, context.options)
        self._reporter = Reporter(context.shared.directory, count)
        self.routes = [Route(path, self._serve, methods=["POST"]) for path in PATHS]
        self.routes.append(Route("/ping", _ping))

    async def _serve(self, request: Request) -> Response:
        body, headers = await request.body(), request.headers
        handling = Handling(GATEWAY, request.client.host if request.client else "unix")
        recipients = headers.getlist("deliver-to")[:1] or headers.getlist("rcpt")
        handling.address(
            _address(headers.get("from", "")), [*filter(None, map(_address, recipients))]
        )
        checking, packed = request.scope["path"] == "/checkv2", "compression" in headers
        job = self._check if checking else self._learn
        try:
            if packed:
                body = await run_in_threadpool(self._unpacked, body)
            if not body or body.isspace():
                raise InputError("the request holds no message")
            handling.size = len(body)
            if checking and len(body) <= QUICK_BYTES and len(recipients) <= 1:
                return job(request, body, handling)
            return await run_in_threadpool(job, request, body, handling)
        except Exception as error:
            refused = isinstance(error, InputError | HTTPException)
            detail = error.detail if isinstance(error, HTTPException) else cause(error)
            handling.end("refused" if refused else "deferred", detail)
            raise
        finally:
            self._reporter.report(handling)

    def _unpacked(self, body: bytes) -> bytes:
        limit = self._options.max_size
        try:
            message = zstd.ZstdFile(BytesIO(body)).read(limit + 1)
        except (zstd.ZstdError, EOFError):
            raise InputError("the message is not compressed with zstd, or is damaged") from None
        if len(message) > limit:
            raise HTTPException(413, f"That is over the limit of {size_text(limit)}.")
        return message

    def _check(self, request: Request, message: bytes, handling: Handling) -> Response:
        options = self._options
        names = [*handling.recipients] if options.per_user else []
        findings = handling.findings = self._judge.examine(message, [*names] or [None], True)
        verdict = handling.verdict = findings.mildest
        # `User` is the name under which the sender logged in.
        spared = "user" in request.headers and not options.include_authenticated
        fields = verdict_fields(verdict, findings.spam_headers and not spared)
        threshold = -self._judge.shared.spam_threshold
        score, symbol = _score(verdict, threshold), f"CRM114_{verdict.label.upper()}"
        reply: dict[str, Any] = {
            "is_skipped": False,
            "score": score,
            "required_score": threshold,
            "action": "no action",
            "symbols": {
                symbol: {"name": symbol, "score": score, "options": [f"pR {verdict.pr:.2f}"]}
            },
            "messages": {},
            "message-id": readable(field_value(message, b"message-id")).strip("<>") or "undef",
            "milter": {
                "remove_headers": {name.decode(): 0 for name, _ in fields},
                "add_headers": {
                    name.decode(): {"value": it.decode(), "order": -1} for name, it in fields
                },
            },
        }
        if verdict.label == SPAM and not spared:
            reply |= self._action_on_spam(message, verdict)
        handling.end("rejected" if reply["action"] == "reject" else "judged")
        return JSONResponse(reply)

    def _action_on_spam(self, message: bytes, verdict: Verdict) -> dict[str, str]:
        limit, tag = self._options.reject_below, self._options.subject_tag
        if limit is not None and verdict.pr < limit:
            return {"action": "reject"}
        if tag:
            words = field_text(field_value(message, b"subject")).decode(errors="replace").split()
            return {"action": "rewrite subject", "subject": " ".join([tag, *words])}
        return {"action": "add header"}

    def _learn(self, request: Request, message: bytes, handling: Handling) -> Response:
        label = request.scope["path"].removeprefix("/learn")
        if self._judge.teach(message, handling.user, label == SPAM):
            handling.end(f"learned-{label}")
            return JSONResponse({"success": True})
        handling.end("unchanged")
        known = {"success": True, "error": f"this message has been already learned as {label}"}
        return JSONResponse(known, ALREADY_LEARNED)


async def _ping(_: Request) -> Response:
    return PlainTextResponse("pong\r\n")


def _address(value: str) -> str:
    """Starlette reads a header as Latin-1, where mail servers send UTF-8."""
    return value.encode("latin-1").decode(errors="replace").strip(" <>")


def _score(verdict: Verdict, threshold: float) -> float:
    """Kept on the verdict's side of the threshold, since some clients only compare the two."""
    score = round(-verdict.pr, 2)
    return (
        max(score, threshold) if verdict.label == SPAM else min(score, round(threshold - 0.01, 2))
    )
