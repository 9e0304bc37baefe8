"""Starting the service."""

from __future__ import annotations

import socket

import uvicorn

from pusu.errors import DataError
from pusu.service.app import create_app
from pusu.service.guard import check_exposure, is_loopback
from pusu.service.keeper import Keeper

_SECONDS_TO_FINISH = 10  # for the requests in hand, when the service is told to stop


class Service:
    """A model file behind a socket that is already open, so `url` holds even for port 0."""

    def __init__(self, path: str, host: str, port: int, learn: bool, token: str | None) -> None:
        check_exposure(host, learn, token)
        app = create_app(Keeper(path), learn=learn, token=token, loopback=is_loopback(host))
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._server = uvicorn.Server(config)
        self._socket = _listen(host, port)
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}/"

    def run(self) -> None:
        """Answer requests until a signal comes, or `stop` is called."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise DataError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
