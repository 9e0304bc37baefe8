"""`pusu serve` beside a FastAPI route that does nothing, both on uvicorn and on loopback.

The time of a request is the server's CPU time, so that the client, which shares the machine, does
not count. The ratio is then that of the requests that each could answer in a second.
"""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import pusu
from benchmarks.frames import mixed_table
from benchmarks.texts import messages
from benchmarks.timing import Result, require

CLIENTS = 8
REQUESTS_IN_A_TURN = 2_000
EMPTY_ROUTE = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()

@app.post("/predict")
async def nothing():
    return {}

uvicorn.run(app, port=int(sys.argv[-1]), log_level="warning", proxy_headers=False)
"""


class Server:
    def __init__(self, process: psutil.Process, port: int) -> None:
        self.process = process
        self.port = port

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port))

    def wait_until_up(self) -> None:
        while not self.process.net_connections("tcp"):
            require(self.process.status() != psutil.STATUS_ZOMBIE, "a server did not start")
            time.sleep(0.1)

    def seconds_a_request(self, row: dict[str, object], requests: int) -> float:
        body = json.dumps(row).encode()
        request = (
            b"POST /predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        before = sum(self.process.cpu_times()[:2])
        with ExitStack() as stack:
            clients = [stack.enter_context(self.connect()) for _ in range(CLIENTS)]
            for _ in range(requests // CLIENTS):
                for client in clients:
                    client.sendall(request)
                for client in clients:
                    _read_answer(client)
        return (sum(self.process.cpu_times()[:2]) - before) / requests


def _read_answer(client: socket.socket) -> None:
    answer = b""
    while not answer.endswith(b"}"):
        received = client.recv(65536)
        require(received, "a server hung up")
        answer += received
    require(answer.startswith(b"HTTP/1.1 200"), answer.decode())


@contextmanager
def _started(*arguments: str) -> Iterator[Server]:
    """Run Python with these arguments, and then a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with psutil.Popen(
        [sys.executable, *arguments, str(port)], stdout=subprocess.DEVNULL
    ) as process:
        try:
            server = Server(process, port)
            server.wait_until_up()
            yield server
        finally:
            process.terminate()


def _race(ours: Server, peer: Server, row: dict[str, object]) -> tuple[float, float]:
    our_times = []
    peer_times = []
    for _ in range(3):
        our_times.append(ours.seconds_a_request(row, REQUESTS_IN_A_TURN))
        peer_times.append(peer.seconds_a_request(row, REQUESTS_IN_A_TURN))
    return min(our_times), min(peer_times)


def serving() -> Iterator[Result]:
    table, labels = mixed_table(10_000)
    (row,) = table[:1].to_dict("records")
    texts, kinds = messages(5_000)
    with TemporaryDirectory() as folder, _started("-c", EMPTY_ROUTE) as peer:
        path = str(Path(folder, "model.pusu"))

        pusu.train({"text": texts, "kind": kinds}, "kind").save(path)
        with _started("-m", "pusu", "serve", path, "--port") as ours:
            times = _race(ours, peer, {"text": texts[0]})
            yield Result("serve, a text of 30 words, against an empty route", *times, 0.7)

        pusu.train(table.assign(label=labels), "label").save(path)
        with _started("-m", "pusu", "serve", path, "--port") as ours:
            yield Result("serve, a row with a blank", *_race(ours, peer, row | {"n0": None}), 0.7)
            times = _race(ours, peer, row)
            before = ours.process.memory_info().rss
            ours.seconds_a_request(row, 100_000)
            growth = ours.process.memory_info().rss - before
            name = "serve, a row of 20 columns; growth over 100,000 requests"
            yield Result(name, *times, 0.7, our_bytes=growth, most_bytes=2e6)
