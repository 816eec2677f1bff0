"""Serve the lessons to a browser on this computer."""

import os
import secrets
import signal
import socket
from collections.abc import Callable, Sequence
from functools import partial

import marimo
import uvicorn
from pydantic import TypeAdapter
from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from checks.core.files import write_atomically
from checks.teach.attempt import answer_path
from checks.teach.course import Lesson
from checks.teach.pages import index_page, live_head

_HOST = "127.0.0.1"
_DRAFTS = TypeAdapter(dict[str, str])
_USUAL_PORT = 27182
"""A restarted server returns to this port, where a page that is still open can find it."""


def serve(
    lessons: Sequence[Lesson],
    first: Lesson | None,
    port: int | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` gets the address of `first`, or else of the index."""
    os.environ["MPLBACKEND"] = "Agg"  # Lessons draw in threads, where no window may open.
    run = secrets.token_hex()
    notebooks = marimo.create_asgi_app(quiet=True, include_code=True, html_head=live_head(run))
    for lesson in lessons:
        notebooks = notebooks.with_app(path=f"/{lesson.name}", root=str(lesson.path))
    index = index_page(lessons, "/")
    routes = [
        Route("/", lambda _: HTMLResponse(index)),
        Route("/work", partial(_save_drafts, run), methods=["POST"]),
        Mount("", notebooks.build()),
    ]
    app = Starlette(routes=routes)
    with _listen(port) as listener:
        gate = _Gate(app, listener.getsockname()[1])
        announce(gate.address(f"/{first.name}/" if first else "/"))
        config = uvicorn.Config(gate, log_level="error", timeout_graceful_shutdown=1)
        # uvicorn raises the signal again once it has stopped. As a KeyboardInterrupt it would wait
        # for ever for the threads of the open lessons.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    """Listen on the port that was asked for, or else on the usual one, or else on any free one."""
    try:
        return socket.create_server((_HOST, port or _USUAL_PORT))
    except OSError:
        if port:
            raise
        return socket.create_server((_HOST, 0))


async def _save_drafts(run: str, request: Request) -> Response:
    """Save the code that a page sends for each exercise, and tell the page which run this is."""
    try:
        for name, code in _DRAFTS.validate_json(await request.body()).items():
            write_atomically(answer_path(name), code)
    except (ValueError, OSError) as error:
        return PlainTextResponse(str(error), 400)
    return PlainTextResponse(run)


class _Gate:
    """Admits the browser that has opened the printed address, and no other site or user.

    Lesson 6 runs the code that it is sent. marimo's own token would admit to one lesson only.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._port = app, port
        self._token, self._cookie = secrets.token_urlsafe(24), f"closed_form_{port}"

    def address(self, path: str) -> str:
        return f"http://{_HOST}:{self._port}{path}?access_token={self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if scope["type"] == "lifespan" else self._route(HTTPConnection(scope))
        await app(scope, receive, send)

    def _route(self, request: HTTPConnection) -> ASGIApp:
        # A page on another port of this computer is sent the cookie too.
        own = f"http://{request.headers.get('host')}"
        if request.headers.get("origin", own) == own:
            if self._is_token(request.cookies.get(self._cookie, "")):
                return self._app
            if self._is_token(request.query_params.get("access_token", "")):
                response: Response = RedirectResponse(request.url.path)
                response.set_cookie(self._cookie, self._token, httponly=True)
                return response
        return PlainTextResponse("Open the address that closed-form teach printed.", 403)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self._token.encode())
