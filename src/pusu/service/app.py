"""The routes."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pusu.errors import DataError, PusuError
from pusu.service import page
from pusu.service.answering import (
    Options,
    answer_plain_row,
    answer_rows,
    lesson_of,
    row_of_mail,
    rows_of,
)
from pusu.service.edition import Edition
from pusu.service.guard import Guard
from pusu.service.keeper import Keeper
from pusu.service.openapi import openapi_of

MAX_BODY_BYTES = 10 << 20
# Up to this size, a row is answered in less time than it takes to hand it to a thread.
_SMALL_BODY_BYTES = 8 << 10


def create_app(keeper: Keeper, *, learn: bool, token: str | None, loopback: bool) -> FastAPI:
    """Return the service of one model file."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with keeper.running():
            yield

    async def predict(request: Request) -> Response:
        body = await _read_body(request)
        edition = keeper.edition
        if len(body) <= _SMALL_BODY_BYTES and not request.scope["query_string"]:
            answer = answer_plain_row(edition, _parse_body(edition, request, body))
            if answer is not None:
                return _json(answer)
        return await run_in_threadpool(_answer, edition, request, body)

    async def teach(request: Request, forget: bool) -> Response:
        body = await _read_body(request)
        edition = keeper.edition

        def read_lesson() -> Any:
            rows = rows_of(edition, _parse_body(edition, request, body))
            return lesson_of(edition, rows, request.query_params, forget)

        change = await run_in_threadpool(read_lesson)
        receipt = await asyncio.wrap_future(keeper.teach(change))
        return _json(_state(receipt.edition, receipt.notices))

    async def health(_: Request) -> Response:
        refused = "The model file was refused, so an older model answers. The log has the cause."
        return _json(_state(keeper.edition, [refused] if keeper.problem else []))

    def openapi(_: Request) -> Response:
        return _json(openapi_of(keeper.edition, learn, needs_token=bool(token)))

    def bare_page(_: Request) -> Response:
        html, policy = page.bare_page()
        return Response(html, headers={"Content-Security-Policy": policy}, media_type="text/html")

    def page_form(_: Request) -> Response:
        return _json(page.form_of(keeper.edition))

    async def page_case(request: Request) -> Response:
        body = await _read_body(request)
        return await run_in_threadpool(_try_case, keeper.edition, request, body)

    # The schema of a row depends on the model, which may be replaced. So these are plain routes
    # that read their own requests, and `openapi_of` describes them.
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_route("/predict", predict, ["POST"])
    if learn:
        app.add_route("/learn", partial(teach, forget=False), ["POST"])
        app.add_route("/forget", partial(teach, forget=True), ["POST"])
    app.add_route("/health", health, ["GET"])
    app.add_route("/openapi.json", openapi, ["GET"])
    app.add_route("/", bare_page, ["GET"])
    app.add_route("/page/form", page_form, ["GET"])
    app.add_route("/page/case", page_case, ["POST"])
    app.add_middleware(Guard, token=token, loopback=loopback)
    app.add_exception_handler(HTTPException, _refuse)
    app.add_exception_handler(PusuError, _refuse)
    app.add_exception_handler(OSError, _refuse)
    return app


def _answer(edition: Edition, request: Request, body: bytes) -> Response:
    options = Options.parse(request.query_params)
    given = _parse_body(edition, request, body)
    answers = answer_rows(edition, rows_of(edition, given), options)
    return _json(answers if isinstance(given, list) else answers[0])


def _try_case(edition: Edition, request: Request, body: bytes) -> Response:
    case = _parse_body(edition, request, body)
    if isinstance(case, str):
        case = row_of_mail(edition, page.bytes_of_pasted_mail(case))
    if not isinstance(case, dict):
        raise DataError("a case is one JSON object, or a mail as a JSON string.")
    return _json(page.try_case(edition, case))


def _state(edition: Edition, notices: list[str]) -> dict[str, Any]:
    state: dict[str, Any] = {"checksum": edition.checksum, "rows": edition.rows}
    if notices:
        state["notices"] = list(dict.fromkeys(notices))
    return state


async def _read_body(request: Request) -> bytes:
    """Return the body. One that is too large is refused before it is read, if it says its size."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise HTTPException(400, "the request was cut short.") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"the body is past the limit of {MAX_BODY_BYTES >> 20} MB.")


def _parse_body(edition: Edition, request: Request, body: bytes) -> Any:
    """Read a mail as a row, and all else as JSON: `curl -d` states the type of a form."""
    if request.headers.get("content-type", "").lower().startswith("message/rfc822"):
        return row_of_mail(edition, body)
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        remedy = " Send a mail as message/rfc822." if edition.reads_mail else ""
        raise HTTPException(400, f"the body is not JSON: {error}.{remedy}") from None


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    # A file that cannot be written is the service's fault, and the same request may do later.
    return _json({"error": str(error)}, 503 if isinstance(error, OSError) else 422)
