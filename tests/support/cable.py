"""A TCP relay on loopback that can be cut."""

import socket
import threading
from contextlib import suppress


class Cable:
    def __init__(self, to_port):
        self._to_port = to_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._ends = []
        self.carries_replies = True
        """While False, requests arrive and their replies are lost."""
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        ends, self._ends = self._ends, []
        hang_up(*ends)
        self.carries_replies = True

    def close(self):
        hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self._to_port))
                except OSError:
                    near.close()
                    continue
                self._ends += [near, far]
                for route in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._carry, args=route, daemon=True).start()

    def _carry(self, source, sink, is_reply):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if self.carries_replies or not is_reply:
                    sink.sendall(data)
        hang_up(source, sink)


def hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()
