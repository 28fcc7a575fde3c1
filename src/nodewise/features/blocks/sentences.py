"""Text embedded by a pretrained sentence model: the optional ``text`` extra."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.base import Block, Matrix
from nodewise.features.blocks.categories import refuse_numbers
from nodewise.features.cells import Cells

_PROBE = "A graph is made of nodes and links."


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            f"The text model {name!r} needs an optional package. "
            "Install it with: pip install 'nodewise[text]'"
        ) from error
    try:
        return SentenceTransformer(
            name, device="cpu", trust_remote_code=False, model_kwargs={"use_safetensors": True}
        )
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"The text model {name!r} could not be loaded ({cause}). --text-model takes a folder "
            "or a Hugging Face name, with safetensors weights and no code of its own."
        ) from error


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

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,) = columns
        refuse_numbers(cells, "text")
        table = _embed(self.model, [*cells.texts, _PROBE]).astype(np.float32)
        if table[-1].shape != self.probe.shape or table[-1] @ self.probe < 0.999:
            raise InputError(
                f"The text model {self.model!r} has changed since this model was fitted. "
                "Restore the earlier version, or fit again."
            )
        table[-1] = 0
        return table[cells.codes], cells.filled

    def names(self) -> list[str]:
        return [f"{self.name}[{at}]" for at in range(len(self.probe))]
