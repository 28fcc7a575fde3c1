"""The values or terms that have a matrix column. A model knows them only by their hashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

FEW = 30  # among more values than this, one that occurs once gets no column


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The salt is a hash of all the entries: it differs between models, and not between runs."""

    salt: str
    hashes: np.ndarray  # int64, in the order of the matrix columns

    @classmethod
    def of(cls, entries: Sequence[str]) -> "Vocabulary":
        salt = blake2b("\0".join(entries).encode(), digest_size=16).hexdigest()
        return cls(salt, _hashed(entries, salt))

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, keys: Sequence[str]) -> np.ndarray:
        """Each key's matrix column; -1 if it has none."""
        if not len(self):
            return np.full(len(keys), -1)
        wanted, order = _hashed(keys, self.salt), np.argsort(self.hashes)
        nearest = order[np.searchsorted(self.hashes[order], wanted) % len(self)]
        return np.where(self.hashes[nearest] == wanted, nearest, -1)


def _hashed(keys: Sequence[str], salt: str) -> np.ndarray:
    digests = [blake2b((salt + key).encode(), digest_size=8).digest() for key in keys]
    return np.frombuffer(b"".join(digests), "<i8")


def commonest(keys: Sequence[str], counts: np.ndarray, least: int, most: int) -> list[int]:
    """Positions of up to ``most`` keys, in an order that does not depend on that of the rows."""
    common = sorted(np.flatnonzero(counts >= least).tolist(), key=keys.__getitem__)
    kept = np.sort(np.argsort(-counts[common], kind="stable")[:most])
    return [common[at] for at in kept]
