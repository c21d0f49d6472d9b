"""The CPU that one model request costs this process, with its reply streamed and whole.

python benchmarks/streaming.py
"""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from research_agent.config.providers import Provider
from research_agent.models.endpoint import Endpoint
from research_agent.models.gateway import Gateway
from research_agent.models.model import Request

TOKENS, TOKENS_A_SECOND, REQUESTS = 150, 100, 5
REQUEST = Request(({"role": "system", "content": "Be brief. " * 200},), "A sentence of a page. " * 250, None, 4000)
HEAD = {"id": "chatcmpl-" + "0" * 29, "object": "chat.completion.chunk", "created": 0, "model": "a-model-of-some-kind"}
USAGE = {"prompt_tokens": 2000, "completion_tokens": TOKENS}


class Model(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        streams = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["stream"]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for _ in range(TOKENS):
            time.sleep(1 / TOKENS_A_SECOND)
            if streams:
                self.send(f"data: {json.dumps(HEAD | {'choices': [{'index': 0, 'delta': {'content': ' word'}}]})}\n\n")
        choice = {"message": {"content": "" if streams else " word" * TOKENS}, "finish_reason": "stop"}
        last = json.dumps(HEAD | {"choices": [choice], "usage": USAGE})
        self.send(f"data: {last}\n\ndata: [DONE]\n\n" if streams else last)
        self.send("")

    def send(self, text: str) -> None:
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())

    def log_message(self, *args: object) -> None:
        pass


async def measure(url: str, provider: Provider) -> tuple[float, float]:
    """Milliseconds of CPU, which leave out the server's threads, and of waiting."""
    gateway = Gateway(Endpoint("model", url, provider), silence=240)
    await gateway.complete(REQUEST)
    cpu, wall = time.thread_time(), time.monotonic()
    for _ in range(REQUESTS):
        assert (await gateway.complete(REQUEST)).text == " word" * TOKENS
    return 1000 * (time.thread_time() - cpu) / REQUESTS, 1000 * (time.monotonic() - wall) / REQUESTS


def main() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        whole = asyncio.run(measure(url, Provider("", refuses=("stream",))))
        streamed = asyncio.run(measure(url, Provider("")))
        server.shutdown()
    print(f"A reply of {TOKENS} tokens, at {TOKENS_A_SECOND} a second")
    for name, (cpu, wall) in (("whole", whole), ("streamed", streamed)):
        print(f"{name:9} {cpu:5.1f} ms of CPU ({cpu / whole[0]:.1f} times), in {wall:.0f} ms")


if __name__ == "__main__":
    main()
