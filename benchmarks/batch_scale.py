"""Runs batches of 1,000 and 10,000 rows against the tests' scripted model, then the larger with ten kills.

python benchmarks/batch_scale.py [SMALL LARGE]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import QUESTION, ScriptedModel, Site

KILLS = 10


def start(folder: Path, count: int, site: Site, model: ScriptedModel) -> "subprocess.Popen[bytes]":
    folder.mkdir(exist_ok=True)
    (folder / "in.txt").write_text("\n".join(f"{QUESTION} Asker {number}" for number in range(count)))
    command = [sys.executable, "-m", "research_agent", "batch", "in.txt", "-o", "out.xlsx", "--concurrency=8"]
    wiring = ["--model=m", f"--base-url={model.url}", f"--search=searxng={site.url}", f"--allow-private={site.address}"]
    env = os.environ | {"XDG_CACHE_HOME": str(folder)}
    return subprocess.Popen([*command, *wiring], cwd=folder, env=env, stderr=subprocess.DEVNULL)


def check(folder: Path, count: int) -> None:
    with (folder / "out.xlsx.jsonl").open("rb") as results:
        rows = [(row["row"], row["status"]) for row in map(json.loads, results)]
    if rows != [(number, "answered") for number in range(1, count + 1)]:
        sys.exit("rows were lost, doubled or not answered")


def main(small: int = 1000, large: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as name, Site() as site, ScriptedModel() as model:
        model.asked = deque(maxlen=0)  # keeping the requests would slow the server down
        figures = []
        for count in (small, large):
            _, _, usage = os.wait4(start(Path(name, str(count)), count, site, model).pid, 0)
            check(Path(name, str(count)), count)
            figures.append((1000 * (usage.ru_utime + usage.ru_stime) / count, usage.ru_maxrss / 1024))
            print("{:,} rows: {:.1f} ms of CPU a row, {:.0f} MB".format(count, *figures[-1]), flush=True)
        print("ratios: CPU {:.2f}, memory {:.2f}".format(*(b / a for a, b in zip(*figures, strict=True))))

        folder, before, chance = Path(name, "killed"), model.requests.total(), random.Random(1)
        for target in sorted(chance.sample(range(19 * large // 10), KILLS)):
            with start(folder, large, site, model) as process:
                while model.requests.total() - before <= target and process.poll() is None:
                    time.sleep(0.01)
                process.kill()
        start(folder, large, site, model).wait()
        check(folder, large)
        print(f"{KILLS} kills: none lost or doubled; {model.requests.total() - before - 2 * large} requests repeated")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
