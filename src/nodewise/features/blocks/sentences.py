"""Text embedded by a pretrained sentence model: the optional ``text`` extra."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.base import Block, Encoded, refuse_numbers
from nodewise.features.cells import Cells

_PROBE = "A graph is made of nodes and links."
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    try:
        import torch
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            f"The text model {name!r} needs an optional package. "
            "Install it with: pip install sentence-transformers"
        ) from error
    try:
        folder = str(_checked(_fetch(name)))
        safe = {"use_safetensors": True}
        with torch.random.fork_rng(devices=[]):
            return SentenceTransformer(
                folder, device="cpu", trust_remote_code=False, model_kwargs=safe
            )
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"The text model {name!r} could not be loaded ({cause}). --text-model takes a folder "
            "or a Hugging Face name, with safetensors weights and no code of its own."
        ) from error


def _fetch(name: str) -> Path:
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return Path(name)
    repository = name if "/" in name else f"sentence-transformers/{name}"
    return Path(snapshot_download(repository, allow_patterns=_FILES))


def _checked(folder: Path) -> Path:
    """``use_safetensors`` covers only the transformer: other modules fall back on a pickle."""
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.exists() else []
    for module in modules:
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(f"it brings its own code, {module['type']!r}")
        for pickled in (folder / module["path"]).rglob("pytorch_model.bin"):
            if not pickled.with_name("model.safetensors").exists():
                raise ValueError(f"its weights are a pickle, {pickled.name}")
    return folder


def _embed(name: str, texts: list[str]) -> np.ndarray:
    model = _load(name)
    return np.asarray(model.encode(texts, normalize_embeddings=True, show_progress_bar=False))


@dataclass(eq=False)
class Sentences(Block):
    kind, role = "sentences", "sentences"
    model: str
    probe: np.ndarray  # one fixed sentence's vector, to notice if the name now means other weights

    @classmethod
    def fit(cls, cells: Cells, model: str) -> "Sentences":
        return cls([cells.name], model, _embed(model, [_PROBE])[0])

    def encode(self, *columns: Cells) -> Encoded:
        (cells,) = columns
        refuse_numbers(cells, "text")
        table = _embed(self.model, [*cells.values.texts, _PROBE]).astype(np.float32)
        if table[-1].shape != self.probe.shape or table[-1] @ self.probe < 0.999:
            raise InputError(
                f"The text model {self.model!r} has changed since this model was fitted. "
                "Restore the earlier version, or fit again."
            )
        table[-1] = 0
        return Encoded(table[np.where(cells.stated, cells.values.codes, -1)], cells.stated)

    @property
    def width(self) -> int:
        return len(self.probe)
