"""Fetching the embedded model from a stand-in hub. Each try is a process: the client reads HF_ENDPOINT once."""

import hashlib
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from conftest import cli
from servers import Response, Site, as_json

WEIGHTS = b"GGUF" + bytes(300_000)
FILE = "/maker/tiny-GGUF/resolve/main/tiny-Q4_0.gguf"
OBTAIN = """
import pathlib, resource, sys
from research_agent.core.errors import SetupError
from research_agent.models.local.weights import obtain
if sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
try:
    obtain("maker/tiny", pathlib.Path("cache"), lambda notice: print(notice.text, notice.fraction, flush=True))
except SetupError as error:
    sys.exit(str(error))
"""


def listing(*names):
    return as_json({"id": "maker/tiny", "siblings": [{"rfilename": name} for name in names]})


def stored(body, **headers):
    return Response(body, 200, {"ETag": hashlib.sha256(body).hexdigest(), "X-Repo-Commit": "0" * 40, **headers})


@pytest.fixture
def hub(monkeypatch):
    with Site() as site:
        site.pages = {
            "/api/models/maker/tiny-GGUF": listing("tiny-Q2_K.gguf", "tiny-Q4_0.gguf", "tiny-f16.gguf"),
            FILE: stored(WEIGHTS),
        }
        monkeypatch.setenv("HF_ENDPOINT", site.url)
        yield site


def start(*arguments):
    command = [sys.executable, "-c", OBTAIN, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def models():
    return [path.read_bytes() for path in Path("cache/models").glob("*.gguf")]


def held_back(hub):
    """Makes each download stop halfway until `release` is set."""
    halfway, release, downloads = threading.Event(), threading.Event(), []

    def serve(handler):
        if handler.command == "HEAD":
            return stored(WEIGHTS)
        downloads.append(handler.path)
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(WEIGHTS), WEIGHTS[:1000]))
        halfway.set()
        release.wait(60)
        handler.wfile.write(WEIGHTS[1000:])
        return None

    hub.pages[FILE] = serve
    return halfway, release, downloads


def test_the_publishers_gguf_is_taken_once_and_its_size_is_said(hub):
    assert "tiny-GGUF (0.0 GB)" in start().communicate()[0] and models() == [WEIGHTS]
    hub.requests.clear()
    assert start().communicate()[0] == "" and not hub.requests


def test_a_killed_download_leaves_no_model_and_the_next_run_mends_it(hub):
    halfway, release, _ = held_back(hub)
    with start() as first:
        assert halfway.wait(60)
        first.kill()
    assert models() == []
    release.set()
    start().communicate()
    assert models() == [WEIGHTS] and not list(Path("cache").rglob("*.partial"))


def test_two_first_runs_share_one_download(hub):
    halfway, release, downloads = held_back(hub)
    with start() as first:
        assert halfway.wait(60)
        with start() as second:
            assert "Waiting" in second.stdout.readline()
            release.set()
            assert (first.wait(60), second.wait(60)) == (0, 0)
    assert models() == [WEIGHTS] and len(downloads) == 1


def test_a_disk_that_fills_leaves_no_model(hub):
    assert "Cannot store the model" in start("100000").communicate()[0] and models() == []


def test_too_little_room_is_found_before_the_download(hub):
    hub.pages[FILE] = stored(WEIGHTS, **{"X-Linked-Size": 10**17})
    assert "Free some space" in start().communicate()[0] and hub.requests[FILE] == 1


def test_weights_that_cannot_be_converted_are_refused_before_the_download(hub):
    hub.pages = {
        "/api/models/maker/tiny": listing("config.json", "model.safetensors"),
        "/maker/tiny/resolve/main/config.json": stored(b'{"model_type": "mamba"}'),
    }
    assert "cannot be converted" in start().communicate()[0]
    assert not [path for path in hub.requests if "safetensors" in path]


def test_a_mirror_serves_a_file_that_the_hub_keeps_in_xet(hub, monkeypatch):
    monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
    hub.pages[FILE] = stored(WEIGHTS, **{"X-Xet-Hash": "a" * 64, "X-Xet-Refresh-Route": f"{hub.url}/xet-token"})
    start().communicate()
    assert models() == [WEIGHTS] and not hub.requests["/xet-token"]


def test_progress_only_rises_when_a_download_must_begin_again(hub):
    large, downloads = WEIGHTS * 80, []

    def serve(handler):
        if handler.command == "HEAD":
            return stored(large)
        downloads.append(handler.path)
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(large))  # it ignores a range
        for at in range(0, len(large) if len(downloads) > 1 else 22_000_000, 11_000_000):
            time.sleep(0.15)  # a bar is drawn at most ten times a second
            handler.wfile.write(large[at : at + 11_000_000])
        return None

    hub.pages[FILE] = serve
    lines = start().communicate()[0].splitlines()
    fractions = [float(line.split()[-1]) for line in lines if line.startswith("Downloading tiny")]
    assert len(downloads) == 2 and fractions == sorted(fractions) and fractions[-1] == 1 and models() == [large]


@pytest.mark.parametrize("status", [401, 503])
def test_only_a_repository_that_is_absent_starts_the_larger_download(hub, status):
    hub.pages = {"/api/models/maker/tiny-GGUF": Response("", status)}
    said = start().communicate()[0]
    assert ("HTTP 503 for maker/tiny. Try again later" in said) == (status == 503)
    assert bool(hub.requests["/api/models/maker/tiny"]) == (status == 401)


def test_a_hub_out_of_reach_names_the_mirror_setting():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = cli("Why?", HF_ENDPOINT=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert done.returncode == 1 and "HF_ENDPOINT" in done.stderr and "--docs" in done.stderr


def test_a_damaged_file_is_named():
    Path("bad.gguf").write_bytes(WEIGHTS)
    done = cli("Why?", "--model", "local:bad.gguf")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "Cannot load the model bad.gguf" in line
