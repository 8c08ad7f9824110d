"""Who may use the HTTP server.

A browser sends any page's requests to loopback too, so being local proves nothing. A page of another origin gives
itself away by its Origin. One whose own name was rebound to this machine gives itself away by its Host.
"""

import hmac
import re
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus
from ipaddress import ip_address
from typing import NamedTuple

from runtime.errors import InputError

TOKEN_VARIABLE = "CARS_TOKEN"
MIN_TOKEN_CHARS = 16
MAKE_A_TOKEN = "python3 -c 'import secrets; print(secrets.token_urlsafe())' makes one."
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")


class Refusal(NamedTuple):
    status: HTTPStatus
    error: str


@lru_cache(16)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(f"Listening on {host!r} needs a token in ${TOKEN_VARIABLE}. {MAKE_A_TOKEN}")
    if token is not None and not re.fullmatch(f"[!-~]{{{MIN_TOKEN_CHARS},}}", token):
        raise InputError(
            f"${TOKEN_VARIABLE} must have at least {MIN_TOKEN_CHARS} ASCII characters and no spaces. {MAKE_A_TOKEN}"
        )


def refusal(headers: Mapping[str, str], token: str | None, *, public: bool) -> Refusal | None:
    """A `public` resource is the same on every gateway, so it needs no token and other sites may link to it."""
    host = headers.get("Host", "")
    if token is None and not ((named := _HOST.fullmatch(host)) and is_loopback(named[1] or named[2])):
        return Refusal(HTTPStatus.FORBIDDEN, f"Without ${TOKEN_VARIABLE}, this server answers only as localhost.")
    if public:
        return None
    origin = headers.get("Origin")
    own_origin = origin is None or origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}")
    if not own_origin or headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return Refusal(HTTPStatus.FORBIDDEN, "Pages of other origins may not use this server.")
    if token is not None:
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not given.isascii() or not hmac.compare_digest(given.strip(), token):
            return Refusal(HTTPStatus.UNAUTHORIZED, "Send the server's token as the header Authorization: Bearer.")
    # A form can spell JSON only as plain text, and an old browser sends it without an Origin.
    if headers.get("Content-Type", "").lower().startswith("text/plain"):
        return Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the body with Content-Type: application/json.")
    return None
