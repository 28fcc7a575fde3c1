"""The features, labels and masks of an .npz file or a PyG Data object, checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.tables.cells import Column, text, text_column
from nodewise.tables.convert import as_column

MASKS = {part: f"{part}_mask" for part in ("train", "val", "test")}
CSR = ("x_data", "x_indices", "x_indptr", "x_shape")


def from_torch(value: Any) -> Any:
    """A tensor as a NumPy array or a SciPy matrix; anything else as it is."""
    if not hasattr(value, "detach"):
        return value
    value = value.detach().cpu()
    if value.is_floating_point() and value.element_size() < 4:
        value = value.float()
    if "sparse" not in str(value.layout):
        return value.numpy()
    value = value.to_sparse_coo().coalesce()
    return csr_array((value.values().numpy(), tuple(value.indices().numpy())), tuple(value.shape))


def checked(matrix: Any) -> Any:
    """A SciPy matrix whose indices lie inside it, which SciPy's own loops take on trust."""
    if hasattr(matrix, "check_format"):
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("its indptr must not fall")
        matrix.check_format(full_check=True)
    return matrix


def features(arrays: Mapping[str, Any], name: str) -> Column | None:
    x = arrays.get("x")
    if hasattr(x, "tocsr") or "x_data" in arrays:
        try:
            if x is None:
                x = csr_array(tuple(arrays[key] for key in CSR[:3]), tuple(arrays["x_shape"]))
            x = csr_array(checked(x), dtype=np.float32, copy=True)
        except (KeyError, ValueError, TypeError, OverflowError) as error:
            raise InputError(f"{name}: {', '.join(CSR)} are not a CSR matrix ({error}).") from error
        x.sum_duplicates()
        return x
    if x is None:
        return None
    x = np.asarray(x)
    if x.ndim not in (1, 2) or x.dtype.kind not in "biuf" or not x.size:
        raise InputError(f"{name}: x must be numbers, nodes × features; it is {x.dtype} {x.shape}.")
    x = x.astype(np.float64 if x.dtype == np.float64 else np.float32)
    return x[:, None] if x.ndim == 1 else x


def labels(y: np.ndarray, names: Any, name: str) -> tuple[Column, tuple[str, ...] | None]:
    """The target column, and the names of its classes if it is a 0/1 matrix."""
    classes = None if names is None else tuple(text(value) or "" for value in np.ravel(names))
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.ndim == 2 and y.size and y.dtype.kind in "biuf":
        matrix = y.astype(np.float32)
        matrix[~(matrix >= 0).all(axis=1)] = np.nan
        if np.isin(matrix[~np.isnan(matrix)], (0, 1)).all():
            classes = classes or tuple(map(str, range(y.shape[1])))
            if len(classes) == y.shape[1]:
                return matrix, classes
    if y.ndim != 1 or y.dtype.kind not in "biufUSO":
        raise InputError(
            f"{name}: y must hold one label per node, or a column of 0 and 1 for each class name."
        )
    if y.dtype.kind not in "biu":
        return as_column(y), None
    values, codes = np.unique(y.astype(np.int64), return_inverse=True)
    if values[0] < -1 and classes is None:
        return as_column(y), None  # measurements, among which -1 is one more
    if classes is not None and not -1 <= values[0] <= values[-1] < len(classes):
        raise InputError(f"{name}: y must run from -1 to {len(classes) - 1}, as class_names does.")
    words = [None if v < 0 else classes[v] if classes else str(v) for v in values.tolist()]
    return text_column(words).take(codes), None


def masks(
    arrays: Mapping[str, Any], count: int, name: str, by_column: bool
) -> dict[str, np.ndarray] | None:
    """Each part's mask as splits × nodes. PyG keeps splits ``by_column``."""
    found = {}
    for part, key in MASKS.items():
        if key in arrays:
            mask = np.asarray(arrays[key])
            flipped = (
                mask.ndim == 2 and len(mask) == count and (by_column or mask.shape[1] != count)
            )
            mask = np.atleast_2d(mask.T if flipped else mask)
            if mask.shape[1:] != (count,) or not np.isin(mask, (0, 1)).all():
                raise InputError(f"{name}: {key} must hold true or false for each node.")
            found[part] = mask.astype(bool)
    if not found:
        return None
    splits = max(map(len, found.values()))
    if not {len(mask) for mask in found.values()} <= {1, splits}:
        raise InputError(f"{name}: the masks must all hold the same number of splits.")
    return {part: np.broadcast_to(found.get(part, False), (splits, count)).copy() for part in MASKS}
