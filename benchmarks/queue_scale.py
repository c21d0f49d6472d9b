"""Over a real PostgreSQL and the tests' scripted model: two workers against one, then a kill and a restart.

python benchmarks/queue_scale.py [ROWS]
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from postgres import Postgres, worker
from servers import QUESTION, ScriptedModel, Site, answering


@contextlib.contextmanager
def batch(postgres: Postgres, rows: int, workers: int, latency: float):
    """Gives the workers, and when each question was decided on. On leaving, it waits and checks the results."""
    with (
        tempfile.TemporaryDirectory() as name,
        Site() as site,
        ScriptedModel() as model,
        contextlib.ExitStack() as stack,
    ):
        begun, queue = defaultdict(list), postgres.new_database()

        def script(asked):
            if asked.role == "decide":
                begun[asked.prompt].append(time.monotonic())
            return time.sleep(latency) or answering()(asked)

        model.script = script
        flags = [
            "--model=m",
            f"--base-url={model.url}",
            f"--search=searxng={site.url}",
            "--allow-private",
            site.address,
        ]
        crew = [stack.enter_context(worker(queue, *flags)) for _ in range(workers)]
        while not all("at once" in each.said() for each in crew):
            time.sleep(0.1)
        Path(name, "in.txt").write_text("\n".join(f"{QUESTION} Asker {number}" for number in range(rows)))
        command = [sys.executable, "-m", "research_agent", "batch", "in.txt", "-o", "out.jsonl", "--queue", queue]
        with subprocess.Popen(command, cwd=name, stderr=subprocess.DEVNULL):
            yield crew, begun
        results = [json.loads(line) for line in Path(name, "out.jsonl").read_bytes().splitlines()]
        if [(each["row"], each["status"]) for each in results] != [(row, "answered") for row in range(1, rows + 1)]:
            sys.exit("rows were lost, doubled or not answered")


def main(rows: int = 1000) -> None:
    with Postgres() as postgres:
        rates = []
        for workers in (1, 2):
            with batch(postgres, 48, workers, latency=2) as (_, begun):
                pass
            rates.append(48 / (time.monotonic() - min(min(times) for times in begun.values())))
        print(
            f"rows a second: {rates[0]:.2f} with one worker, {rates[1]:.2f} with two; ratio {rates[1] / rates[0]:.2f}"
        )

        with batch(postgres, rows, 3, latency=0.2) as (crew, begun):
            while len(begun) < rows // 3:
                time.sleep(0.01)
            crew[0].kill()
            killed = time.monotonic()
            while len(begun) < 2 * rows // 3:
                time.sleep(0.01)
            postgres.stop()
            time.sleep(5)
            postgres.start()
        again = [times[-1] - killed for times in begun.values() if len(times) > 1]
        print(f"{rows:,} rows, one result each; {len(again)} were begun again, within {max(again):.0f} s of the kill")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
