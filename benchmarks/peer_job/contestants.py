"""How each contestant is installed and started."""

import subprocess
import sys
from pathlib import Path

from peer_job.job import PAGES, Job
from peer_job.scripted import Model, Web

OURS = "research-agent"
# Each is a package and, after the plus, what turns a page into text for it.
PEERS = ("smolagents+markdownify", "langchain+nothing", "langchain+beautifulsoup", "langchain+trafilatura")
REQUIREMENTS = {
    "smolagents": "smolagents[openai,toolkit]>=1.26,<2",
    "langchain": "langchain>=1.7,<2 langchain-openai>=1.8,<2 aiohttp>=3.12,<4 beautifulsoup4>=4.13,<5 "
    "trafilatura>=2.4,<3 urllib3[socks]>=2,<3",
}


def interpreter(name: str, folder: Path) -> str:
    """A peer's environment is made once, and again when its requirements change."""
    if name == OURS:
        return sys.executable
    home, wanted = folder / _package(name), REQUIREMENTS[_package(name)]
    python, stamp = str(home / "bin/python"), home / "requirements.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"installing {_package(name)} in {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-I", "-m", "pip", "install", "--quiet", *wanted.split()], check=True)
        stamp.write_text(wanted)
    return python


def title(name: str, python: str) -> str:
    code = f"from importlib.metadata import version; print(version({_package(name)!r}))"
    version = subprocess.check_output([python, "-c", code], text=True).strip()
    return f"{_package(name)} {version}" + name.removeprefix(_package(name)).replace("+", " + ")


def arguments(name: str, jobs: list[Job], web: Web, model: Model, folder: Path) -> tuple[list[str], Path]:
    """What follows the interpreter, and the file that will hold the answers."""
    questions = [job.question for job in jobs]
    if name != OURS:
        package, *extractor = name.split("+")
        script = str(Path(__file__).with_name(f"with_{package}.py"))
        return [script, *extractor * (package == "langchain"), model.url, web.url, *questions], folder / "stdout"
    wiring = ["--model=m", f"--base-url={model.url}", f"--search=searxng={web.url}", f"--allow-private={web.address}"]
    if len(jobs) == 1:
        return ["-m", "research_agent", "ask", *questions, "--json", "--no-cache", *wiring], folder / "stdout"
    (folder / "in.txt").write_text("\n".join(questions))
    # One host stands for the whole web. The default of four fetches at once would hold back only our side.
    batch = ["batch", "in.txt", "-o", "out.jsonl", f"--concurrency={len(jobs)}", f"--per-host={PAGES * len(jobs)}"]
    return ["-m", "research_agent", *batch, "--no-cache", *wiring], folder / "out.jsonl"


def _package(name: str) -> str:
    return name.partition("+")[0]
