"""How `--docs` grows from 1,000 files to 10,000: the first index, and the start of a second run.

    python benchmarks/docs_index.py

Each figure is a whole command, up to its first model request, which a stand-in refuses. Memory is that of the
largest process.
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Refusing(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(401)

    def log_message(self, *_: object) -> None:
        pass


def fill(folder: Path, count: int) -> None:
    """Files of about 4 KB: text, Markdown and HTML in turn."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(3, 9))) for _ in range(20_000)]
    for number in range(count):
        suffix, wrapper = [("txt", "{}\n\n"), ("md", "{}\n\n"), ("html", "<p>{}</p>")][number % 3]
        path = folder / str(number // 100) / f"{number}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(wrapper.format(" ".join(chance.choices(words, k=60)) + ".") for _ in range(10)))


def measure(home: Path, port: int) -> tuple[float, float]:
    command = [sys.executable, "-m", "research_agent", "Why?", "--docs=docs", "--model=m"]
    command.append(f"--base-url=http://127.0.0.1:{port}")
    began, environment = time.monotonic(), os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    child = subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    usage = os.wait4(child.pid, 0)[2]
    if b"401" not in child.stdout.read():
        sys.exit("The run did not reach the model.")
    return time.monotonic() - began, usage.ru_maxrss / 1024


def main() -> None:
    server, found = HTTPServer(("127.0.0.1", 0), Refusing), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as home:
            fill(Path(home, "docs"), count)
            found.append([*measure(Path(home), server.server_port), *measure(Path(home), server.server_port)])
        print("{:,} files: first {:.1f} s, {:.0f} MB; second {:.2f} s, {:.0f} MB".format(count, *found[-1]))
    print("ratios:", ", ".join(f"{large / small:.1f}" for small, large in zip(*found, strict=True)))


if __name__ == "__main__":
    main()
