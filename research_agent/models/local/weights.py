"""Finds, downloads or converts the embedded model's weights. A finished file appears in one rename, or not at all."""

import errno
import hashlib
import os
import re
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from research_agent.config.profiles import DEFAULT_MODEL
from research_agent.core.errors import ModelUnavailable, SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.models.local.hub import CHECKPOINT_FILES, RANKER, RANKER_FILES, best_gguf, download

__all__ = ["RANKER", "is_downloaded", "obtain"]


def is_downloaded(spec: str, cache: Path) -> bool:
    return os.path.isfile(_locate(spec, cache)[0])


def obtain(spec: str, cache: Path, notify: Notify) -> Path:
    """The GGUF file for a file, a folder of safetensors, or a repository on the Hugging Face hub."""
    target, origin = _locate(spec, cache)
    if not os.path.isfile(target):
        try:
            _build(target, origin, notify)
        except OSError as error:
            fix = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Check that folder"
            raise ModelUnavailable(
                f"Cannot store the model in {target.parent}: {error.strerror or error}. {fix}, or set XDG_CACHE_HOME."
            ) from None
    return target


def _locate(spec: str, cache: Path) -> tuple[Path, Path | str]:
    """Where the file is or will be, and the folder or repository to make it from."""
    local = Path(os.path.expanduser(spec))
    # The user did not name these, so a folder of that name in a cloned repository must not stand in for them.
    may_be_path = spec != RANKER and f"local:{spec}" != DEFAULT_MODEL
    if may_be_path and os.path.isfile(local):
        return local, local
    if may_be_path and spec and os.path.isdir(local):
        name = best_gguf([path.name for path in local.iterdir()])
        return local / name if name else cache / "models" / f"{_folder_name(local)}.gguf", local
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", spec) or spec.endswith(".gguf"):
        raise SetupError(f"--model local:{spec} is neither a file, a folder nor a repository such as owner/name.")
    return cache / "models" / f"{spec.replace('/', '--')}.gguf", spec


def _build(target: Path, origin: Path | str, notify: Notify) -> None:
    staging = target.with_suffix(".partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notify(Notice("Waiting for another run, which is fetching the same model"))
        lock.acquire()
    try:
        if target.is_file():
            return
        staging.mkdir(exist_ok=True)
        # Whole files are kept for the next try; parts that a killed run left cannot be resumed.
        for leftover in [*staging.rglob("*.incomplete"), staging / "converted"]:
            leftover.unlink(missing_ok=True)
        found = origin if isinstance(origin, Path) else download(origin, staging, notify)
        finished = _convert(found, str(origin), staging / "converted", notify) if found.is_dir() else found
        with finished.open("r+b") as file:
            os.fsync(file.fileno())
        finished.replace(target)
        shutil.rmtree(staging, ignore_errors=True)
    finally:
        lock.release()


def _convert(folder: Path, origin: str, target: Path, notify: Notify) -> Path:
    from research_agent.models.local import convert_decoder, convert_encoder

    needed = RANKER_FILES if origin == RANKER else CHECKPOINT_FILES
    if not all((folder / name).is_file() for name in needed) or not any(folder.glob("*.safetensors")):
        raise SetupError(f"{folder} holds neither a GGUF file nor safetensors with {', '.join(needed)}.")
    convert = (convert_encoder if origin == RANKER else convert_decoder).convert
    try:
        convert(folder, target, lambda done, total: notify(Notice("Converting the model", done / total)))
    except BaseException as error:
        target.unlink(missing_ok=True)
        if isinstance(error, ValueError | KeyError):
            raise ModelUnavailable(
                f"The weights in {folder} are damaged ({error!r}). Delete them and try again."
            ) from None
        raise
    return target


def _folder_name(folder: Path) -> str:
    """Changes when the weights in the folder do."""
    stamps = [(str(path.resolve()), path.stat().st_mtime_ns) for path in sorted(folder.glob("*.safetensors"))]
    return f"folder--{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}"
