"""A local HTTP server that records its requests."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit


class _Handler(BaseHTTPRequestHandler):
    """The query chooses the answer: `status`, `to` (a redirect), `size` and `hang`. It echoes the request."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        wish = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        if "hang" in self.path:
            self.server.closing.wait()
            return
        text = b"x" * int(wish["size"]) if "size" in wish else f"{self.path}\n{self.headers}".encode()
        self.send_response(int(wish.get("status", 302 if "to" in wish else self.server.status)))
        if "to" in wish:
            self.send_header("Location", self.path if wish["to"] == "itself" else wish["to"])
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.requests, self.status, self.closing = [], 200, threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
