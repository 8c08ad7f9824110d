"""The stream over HTTP: a message of type T is POST /v1/T, with the same fields and the same answer."""

import asyncio
import json
from collections.abc import Callable
from http import HTTPStatus
from importlib.resources import files

from aiohttp import web

from runtime.gateway.access import refusal
from runtime.gateway.openapi import describe
from runtime.gateway.stream import FIELDS, Message, Stream
from runtime.limits import MAX_JSON_LINE_BYTES

API = "/v1/"
STATUS = "/v1/status"
PAGE = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
PAGE_HEADERS = HEADERS | {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
}


class Site:
    """Messages are answered one at a time on the event loop: a thread would cost more than most of them do."""

    def __init__(self, stream: Stream, status: Callable[[], Message], token: str | None) -> None:
        self._stream, self._status, self._token = stream, status, token
        page = files("runtime.gateway") / "page"
        self._public = {path: ((page / name).read_bytes(), kind) for path, (name, kind) in PAGE.items()}
        self._public["/openapi.json"] = json.dumps(describe(token is not None)).encode(), "application/json"

    async def handle(self, request: web.BaseRequest) -> web.Response:
        path = request.path
        if refused := refusal(request.headers, self._token, public=path in self._public):
            challenge = {"WWW-Authenticate": "Bearer"} if refused.status == HTTPStatus.UNAUTHORIZED else {}
            return _failure(*refused, challenge)
        if path.startswith(API) and (kind := path.removeprefix(API)) in FIELDS:
            if request.method != "POST":
                return _failure(HTTPStatus.METHOD_NOT_ALLOWED, f"{path} takes POST.", {"Allow": "POST"})
            return await self._answer(kind, request)
        if path != STATUS and path not in self._public:
            return _failure(HTTPStatus.NOT_FOUND, f"POST a message to {API}TYPE, for one of: {', '.join(FIELDS)}.")
        if request.method not in ("GET", "HEAD"):
            return _failure(HTTPStatus.METHOD_NOT_ALLOWED, f"{path} takes GET.", {"Allow": "GET, HEAD"})
        if path == STATUS:
            return _json(HTTPStatus.OK, self._status())
        content, content_type = self._public[path]
        return web.Response(body=content, content_type=content_type, charset="utf-8", headers=PAGE_HEADERS)

    async def _answer(self, kind: str, request: web.BaseRequest) -> web.Response:
        if request.headers.get("Content-Encoding", "identity") != "identity":
            return _failure(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the body uncompressed.")
        try:
            body = await _read(request)
            if body is None:
                error = f"The request is longer than the limit of {MAX_JSON_LINE_BYTES:,} bytes."
                return _failure(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, error)
            message = json.loads(body or b"{}")
        except (ValueError, RecursionError) as error:
            return _failure(HTTPStatus.BAD_REQUEST, f"The body is not JSON: {error}.")
        except (web.RequestPayloadError, ConnectionError):
            return _failure(HTTPStatus.BAD_REQUEST, "The body did not arrive whole.")
        if isinstance(message, dict):
            if message.get("type") not in (None, kind):
                return _failure(HTTPStatus.BAD_REQUEST, f'The "type" of a message to {API}{kind} can only be {kind}.')
            message["type"] = kind
        answer = self._stream.answer(message)
        await asyncio.sleep(0)  # answer all that wait, then send: taking turns at the two cools the caches for both
        if answer["ok"]:
            return _json(HTTPStatus.OK, answer)
        return _json(HTTPStatus.SERVICE_UNAVAILABLE if answer.get("retry") else HTTPStatus.BAD_REQUEST, answer)


async def _read(request: web.BaseRequest) -> bytearray | None:
    """None as soon as the body is known to be past the limit."""
    if (request.content_length or 0) > MAX_JSON_LINE_BYTES:
        return None
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")  # curl waits a second for it before a large body
    body = bytearray()
    while part := await request.content.readany():
        body += part
        if len(body) > MAX_JSON_LINE_BYTES:
            return None
    return body


def _failure(status: HTTPStatus, error: str, headers: dict[str, str] | None = None) -> web.Response:
    response = _json(status, {"ok": False, "error": error})
    response.headers.update(headers or {})
    return response


def _json(status: HTTPStatus, answer: Message) -> web.Response:
    body = json.dumps(answer).encode()
    return web.Response(status=status, body=body, content_type="application/json", headers=HEADERS)
