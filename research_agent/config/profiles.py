"""What a model can do, apart from where it runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

DEFAULT_MODEL = "local:ibm-granite/granite-3.3-2b-instruct"
SMALL_BELOW_BILLIONS = 7
_SIZE = re.compile(r"(?<![\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])", re.IGNORECASE)


@dataclass(frozen=True)
class ModelProfile:
    prompts: Literal["standard", "small"] = "standard"
    evidence_tokens: int = 1100  # shown for one search
    logit_bias: Mapping[str, float] = field(default_factory=dict)  # of a word that gives a verdict; tuned to one model
    skim: bool = False  # the ranker goes first, unless the user says otherwise


PROFILES = {"standard": ModelProfile(), "small": ModelProfile("small", 300)}
# Granite answers where it half suspects "unknown", doubts right answers a little and wrong ones a lot, and leans to
# "true" when it judges a claim.
GRANITE = replace(PROFILES["small"], logit_bias={"unknown": 1.5, "yes": 1.0, "true": -2.0}, skim=True)


def profile_named(name: str) -> ModelProfile:
    """By the size in the name, as in qwen3:1.7b. Weights on this machine that state none are taken to be small."""
    if name == DEFAULT_MODEL:
        return GRANITE
    sizes = [
        int(experts or 1) * float(size) if unit in "bB" else float(size) / 1000
        for experts, size, unit in _SIZE.findall(re.split(r"[/\\](?=.)", name)[-1])
        if unit in "bB" or float(size) >= 100  # "1m" is a context's length
    ]
    is_small = max(sizes) < SMALL_BELOW_BILLIONS if sizes else name.startswith("local:")
    return PROFILES["small" if is_small else "standard"]
