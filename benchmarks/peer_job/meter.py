"""Measures a command and all its descendants from outside. Linux only."""

import contextlib
import ctypes
import os
import re
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER, SAMPLE_SECONDS, LIMIT_SECONDS = 36, 0.1, 300


class Cost(NamedTuple):
    wall: float
    cpu: float
    pss: float
    rss: float


def measure(command: list[str], folder: Path, env: dict[str, str]) -> Cost:
    """Leaves its output in `folder`, as stdout and stderr. The caller must have no other child."""
    # Orphans become this process's children, so a worker that nobody waited for still has its CPU counted.
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        sys.exit("cannot adopt orphaned workers")
    samples, parents, ended, cpu = [(0.0, 0.0)], dict.fromkeys(_pids(), 0), threading.Event(), _children_cpu()

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            samples.append(_megabytes(parents))
            if time.monotonic() - began > LIMIT_SECONDS:
                child.kill()

    with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as err:
        began = time.monotonic()
        child = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
    threading.Thread(target=sample, daemon=True).start()
    status, wall = child.wait(), time.monotonic() - began
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    ended.set()
    if status not in (0, 3):  # 3 is our degraded reply
        sys.exit(f"{' '.join(command[:4])} ended with {status}:\n{(folder / 'stderr').read_text()[-2000:]}")
    return Cost(wall, _children_cpu() - cpu, *map(max, zip(*samples, strict=True)))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def _megabytes(parents: dict[int, int]) -> tuple[float, float]:
    """The summed PSS and RSS of this process's descendants. `parents` spares reading each process every time."""
    for pid in _pids() - parents.keys():
        with contextlib.suppress(OSError):
            parents[pid] = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    generation, text = {os.getpid()}, ""
    while generation := {pid for pid, parent in parents.items() if parent in generation}:
        for pid in generation:
            with contextlib.suppress(OSError):
                text += Path(f"/proc/{pid}/smaps_rollup").read_text()
    pss, rss = (sum(map(int, re.findall(rf"^{name}: +(\d+)", text, re.M))) / 1024 for name in ("Pss", "Rss"))
    return pss, rss
