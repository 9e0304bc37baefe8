"""Who may ask. Every request passes through `Guard` before its body is read."""

from __future__ import annotations

import hmac
import ipaddress
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from pusu.errors import DataError

# Neither tells anything of the model's data.
_OPEN_PATHS = ("/", "/health")


def is_loopback(host: str) -> bool:
    """Return whether a name or an address means this machine alone. No name is looked up."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_exposure(host: str, learn: bool, token: str | None) -> None:
    """Refuse a service that anyone could teach, or that any other machine could ask."""
    if token:
        if not (token.isascii() and token.isprintable()) or token != token.strip():
            raise DataError(
                "PUSU_TOKEN must be printable ASCII with no space at either end, because it "
                "travels in an HTTP header."
            )
        return
    remedy = "Set PUSU_TOKEN to a long random string, which clients must then send."
    if learn:
        raise DataError(f"--learn needs a token, or anyone could change the model. {remedy}")
    if not is_loopback(host):
        raise DataError(f"--host {host} lets other machines in, so it needs a token. {remedy}")


@lru_cache(maxsize=16)
def _names_this_machine(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host_header.decode("latin-1")).hostname or "")
    except ValueError:
        return False


def _is_from_another_site(headers: dict[bytes, bytes]) -> bool:
    """Return whether a browser sent the request for a page that is not ours.

    A page can forge neither header, and a program that is no browser sends neither.
    """
    if b"sec-fetch-site" in headers:
        return headers[b"sec-fetch-site"] not in (b"same-origin", b"none")
    if b"origin" in headers:
        return headers[b"origin"].partition(b"://")[2] != headers.get(b"host")
    return False


class Guard:
    """ASGI middleware that turns away other sites' pages, and clients without the token."""

    def __init__(self, app: ASGIApp, token: str | None, loopback: bool) -> None:
        self._app = app
        self._token = token.encode() if token else None
        self._loopback = loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            response = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope) -> HTTPException | None:
        headers = dict(scope["headers"])
        # A site can point its own name at 127.0.0.1, and its pages then count as ours.
        if self._loopback and not _names_this_machine(headers.get(b"host", b"localhost")):
            return HTTPException(403, "the Host header must be localhost or a loopback address.")
        # A link from elsewhere may lead to the page.
        if scope["path"] != "/" and _is_from_another_site(headers):
            return HTTPException(403, "the pages of other sites may not use this service.")
        if self._token is None or scope["path"] in _OPEN_PATHS:
            return None
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and hmac.compare_digest(token.strip(), self._token):
            return None
        return HTTPException(
            401,
            "send the header 'Authorization: Bearer TOKEN', with the value of PUSU_TOKEN.",
            {"WWW-Authenticate": "Bearer"},
        )
