"""A proxy on loopback that speaks HTTP and SOCKS5, and leads only to the ports that a test names."""

import selectors
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, ports):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.ports, self.asked = ports, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # an unknown host, or a client that hung up


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        client, early = self.request, b""
        if (first := client.recv(65536))[0] == 5:
            client.sendall(b"\5\0")
            host, accepted = client.recv(300)[5:-2].decode(), b"\5\0\0\1" + bytes(6)
        elif first.startswith(b"CONNECT"):
            host, accepted = first.split()[1].decode().rpartition(":")[0], b"HTTP/1.1 200 OK\r\n\r\n"
        else:
            host, accepted, early = urlsplit(first.split()[1].decode()).hostname, b"", first
        self.server.asked.append(host)
        with socket.socket() as server, selectors.DefaultSelector() as both:
            server.connect(("127.0.0.1", self.server.ports[host]))
            client.sendall(accepted)
            server.sendall(early)
            both.register(client, selectors.EVENT_READ, server)
            both.register(server, selectors.EVENT_READ, client)
            while True:
                for ready, _ in both.select():
                    if not (data := ready.fileobj.recv(65536)):
                        return
                    ready.data.sendall(data)
