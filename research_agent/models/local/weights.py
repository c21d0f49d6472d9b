"""Finds, downloads or converts the embedded model's weights. A finished file appears in one rename, or not at all."""

import errno
import hashlib
import io
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from research_agent.config.providers import DEFAULT_MODEL
from research_agent.core.errors import ModelUnavailable, SetupError
from research_agent.core.notices import Notice, Notify
from research_agent.core.system.files import put_in_place

PREFERRED_QUANTS = ("q4_0", "q4_k_m", "q4_k_s", "q5_k_m", "q8_0", "")
CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
RANKER, RANKER_FILES = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", ("config.json", "tokenizer.json")
EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"  # used as it comes, so its weights stay a folder
OWN_FILES = {RANKER: RANKER_FILES, EMBEDDER: ("config.json", "sentencepiece.bpe.model")}
HUB_SECONDS = 10
ABSENT = (401, 403, 404)  # there is no such repository, or this mirror does not carry it
CONVERTED_SHARE = 0.55  # of the checkpoint's size, at the most


def download(repo: str, staging: Path, notify: Notify) -> Path:
    """The publisher's GGUF file if there is one, else the folder with its checkpoint."""
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    from research_agent.models.local.convert import pre_tokenizer

    def listing(name: str) -> list[str]:
        return [file.rfilename for file in hub.model_info(name, timeout=HUB_SECONDS).siblings or ()]

    def fetch(source: str, names: list[str], room: float = 1 + CONVERTED_SHARE) -> Path:
        addresses = {name: hub.hf_hub_url(source, name) for name in names}
        sizes = {name: hub.get_hf_file_metadata(url, timeout=HUB_SECONDS).size or 0 for name, url in addresses.items()}
        total = sum(sizes.values())
        needed = room * total - sum(size for name, size in sizes.items() if (staging / name).is_file())
        if (free := shutil.disk_usage(staging).free) < needed:
            raise OSError(errno.ENOSPC, f"it needs {needed / 1e9:.1f} GB and {free / 1e9:.1f} GB are free")
        notify(Notice(f"Downloading {source} ({total / 1e9:.1f} GB) to {staging.parent}. This happens once."))
        for name in names:
            label = f"Downloading {name}" if sizes[name] > total / 100 else ""
            hub.hf_hub_download(source, name, local_dir=staging, tqdm_class=_meter(label, notify))
        return staging

    out_of_reach = (httpx2.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled)
    # The hub's Xet transport goes to hosts of its own, whatever mirror HF_ENDPOINT names.
    was_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        if repo in OWN_FILES:
            return fetch(repo, [*OWN_FILES[repo], "model.safetensors"])
        try:
            if name := best_gguf(listing(f"{repo}-GGUF")):
                return fetch(f"{repo}-GGUF", [name], room=1) / name
        except errors.HfHubHTTPError as error:
            if error.response.status_code not in ABSENT:
                raise
        if name := best_gguf(files := listing(repo)):
            return fetch(repo, [name], room=1) / name
        config = hub.hf_hub_download(repo, "config.json", local_dir=staging, tqdm_class=_meter("", notify))
        pre_tokenizer(json.loads(Path(config).read_bytes()))  # refuse before the gigabytes, not after
        shards = [name for name in files if re.fullmatch(r"model[\w-]*\.safetensors", name)]
        return fetch(repo, [*CHECKPOINT_FILES, *shards])
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        fix = "Check the name, set HF_TOKEN if it is gated" if status in ABSENT else "Try again later"
        raise ModelUnavailable(
            f"The model hub answered HTTP {status} for {repo}. {fix}, or set HF_ENDPOINT to a mirror."
        ) from None
    except (*out_of_reach, ValueError, RuntimeError) as error:
        raise ModelUnavailable(
            f"Cannot reach the model hub to download {repo} ({type(error).__name__}). Check the network, "
            "set HF_ENDPOINT to a mirror, or use --model local:FILE.gguf. "
            "With a model in place, --docs DIR needs no network."
        ) from None
    finally:
        constants.HF_HUB_DISABLE_XET = was_disabled


def _meter(label: str, notify: Notify) -> Any:
    """A progress bar for the hub's client that draws nothing and sends notices instead."""
    from tqdm import tqdm

    class Meter(tqdm):  # type: ignore[misc]
        furthest = 0.0  # a broken download may have to begin again

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            if label and self.total:
                self.furthest = max(self.furthest, min(1.0, self.n / self.total))
                notify(Notice(label, self.furthest))

    return Meter


def best_gguf(names: list[str]) -> str | None:
    whole = sorted(name for name in names if name.endswith(".gguf") and not re.search(r"mmproj|-of-\d+|[/\\]", name))
    return next((name for quant in PREFERRED_QUANTS for name in whole if name.lower().endswith(f"{quant}.gguf")), None)


def is_downloaded(spec: str, cache: Path) -> bool:
    return os.path.exists(_locate(spec, cache)[0])


def obtain(spec: str, cache: Path, notify: Notify) -> Path:
    """The GGUF file for a file, a folder of safetensors, or a repository on the Hugging Face hub."""
    target, origin = _locate(spec, cache)
    if not os.path.exists(target):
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
    may_be_path = spec not in OWN_FILES and f"local:{spec}" != DEFAULT_MODEL
    if may_be_path and os.path.isfile(local):
        return local, local
    if may_be_path and spec and os.path.isdir(local):
        if name := best_gguf([path.name for path in local.iterdir()]):
            return local / name, local
        # The name changes when the weights in the folder do.
        stamps = [(str(path.resolve()), path.stat().st_mtime_ns) for path in sorted(local.glob("*.safetensors"))]
        return cache / "models" / f"folder--{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}.gguf", local
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", spec) or spec.endswith(".gguf"):
        raise SetupError(f"--model local:{spec} is neither a file, a folder nor a repository such as owner/name.")
    return cache / "models" / f"{spec.replace('/', '--')}.{'weights' if spec == EMBEDDER else 'gguf'}", spec


def _build(target: Path, origin: Path | str, notify: Notify) -> None:
    from filelock import FileLock, Timeout

    staging = target.with_suffix(".partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        notify(Notice("Waiting for another run, which is fetching the same model"))
        held = lock.acquire()
    with held:
        if target.exists():
            return
        staging.mkdir(exist_ok=True)
        # Whole files are kept for the next try; parts that a killed run left cannot be resumed.
        for leftover in [*staging.rglob("*.incomplete"), staging / "converted"]:
            leftover.unlink(missing_ok=True)
        found = origin if isinstance(origin, Path) else download(origin, staging, notify)
        is_ready = found.is_file() or origin == EMBEDDER
        finished = found if is_ready else _convert(found, str(origin), staging / "converted", notify)
        for path in filter(Path.is_file, [finished, *finished.glob("*")]):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        put_in_place(finished, target)
        shutil.rmtree(staging, ignore_errors=True)


def _convert(folder: Path, origin: str, target: Path, notify: Notify) -> Path:
    from research_agent.models.local.convert import convert_decoder, convert_encoder

    needed = RANKER_FILES if origin == RANKER else CHECKPOINT_FILES
    if not all((folder / name).is_file() for name in needed) or not any(folder.glob("*.safetensors")):
        raise SetupError(f"{folder} holds neither a GGUF file nor safetensors with {', '.join(needed)}.")
    convert = convert_encoder if origin == RANKER else convert_decoder
    try:
        convert(folder, target, lambda done, total: notify(Notice("Converting the model", done / total)))
    except BaseException as error:
        target.unlink(missing_ok=True)
        if isinstance(error, ValueError | KeyError):
            message = f"The weights in {folder} are damaged. Delete them and try again."
            raise ModelUnavailable(message) from None
        raise
    return target
