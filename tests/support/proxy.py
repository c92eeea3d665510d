"""A TCP proxy in front of a local server, which can hang, cut connections and lose answers."""

import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.answers_lost = 0
        self._gates = {}  # By (client, server). Bytes pass while a gate is set.
        self._accepts = True
        self._loses = None
        self._lock = threading.RLock()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def hang(self, *, new_ones_too=True):
        """Pass nothing on, and close nothing."""
        with self._lock:
            self._accepts = not new_ones_too
            for gate in self._gates.values():
                gate.clear()

    def heal(self):
        """What was held up now arrives, however stale it is."""
        with self._lock:
            self._accepts = True
            for gate in self._gates.values():
                gate.set()

    def cut(self):
        with self._lock:
            for pair, gate in self._gates.items():
                for end in pair:
                    _shut(end)
                gate.set()

    def lose_answer(self, condition):
        """Cut every connection in place of passing on the first answer for which `condition(bytes)` holds."""
        self._loses = condition

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._server_port)) as server:
            gate = threading.Event()
            with self._lock:
                self._gates[client, server] = gate
                if self._accepts:
                    gate.set()
            answers = threading.Thread(target=self._pump, args=[server, client, gate, True], daemon=True)
            answers.start()
            self._pump(client, server, gate, False)
            answers.join()
            with self._lock:
                del self._gates[client, server]

    def _pump(self, source, target, gate, is_answer):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65536)) and gate.wait() and not (is_answer and self._lose(data)):
                target.sendall(data)
        gate.wait()
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def _lose(self, answer):
        with self._lock:
            if not (self._loses and self._loses(answer)):
                return False
            self._loses = None
            self.cut()
            self.answers_lost += 1
            return True


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
