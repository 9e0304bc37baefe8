"""Score JSON rows over HTTP, on this machine only.

python examples/service.py model.pusu 8000
curl -d '{"species": "Gentoo", "body_mass_g": 5400}' http://127.0.0.1:8000/
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pusu

MOST_BYTES = 1 << 20


def answer(model: pusu.Model, row: Any) -> dict[str, Any]:
    found = {str(label): p for label, p in model.predict_one(row).items()}
    return {"prediction": max(found, key=found.__getitem__), "probabilities": found}


class Server(ThreadingHTTPServer):
    request_queue_size = 1024  # with the default of 5, clients that come together are reset


def make_server(model: pusu.Model, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10  # so that a silent client does not keep its thread

        def do_POST(self) -> None:
            """Takes a row, or a list of rows."""
            try:
                length = int(self.headers.get("Content-Length", 0))
                if not 0 < length <= MOST_BYTES:
                    raise ValueError(f"send from 1 to {MOST_BYTES:,} bytes of JSON.")
                given = json.loads(self.rfile.read(length))
                many = isinstance(given, list)
                self.reply(200, [answer(model, r) for r in given] if many else answer(model, given))
            except (ValueError, RecursionError) as error:  # pusu's own are ValueErrors
                self.reply(400, {"error": str(error)})

        def reply(self, status: int, content: object) -> None:
            body = json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return Server(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: service.py MODEL PORT")
    with make_server(pusu.load(sys.argv[1]), int(sys.argv[2])) as server:
        print(f"Serving on http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
