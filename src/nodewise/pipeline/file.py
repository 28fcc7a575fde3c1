"""The model file: safetensors arrays, one of which is the rest of the state as JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from nodewise import __version__
from nodewise.errors import InputError
from nodewise.files.atomic import PathLike, whole_file
from nodewise.files.container import crc32, map_arrays, write_arrays
from nodewise.files.provenance import MARK
from nodewise.files.staging import recover
from nodewise.pipeline.upgrade import FORMAT, upgrade

NAME = "model.safetensors"
_ARRAY = "$array"
# What a state of the wrong shape raises while it is turned back into objects.
DAMAGE = (LookupError, ArithmeticError, TypeError, ValueError, RuntimeError, AttributeError)


def write_model(path: PathLike, state: Mapping[str, Any], overwrite: bool) -> None:
    """``state`` is nested dicts and lists of JSON values and NumPy arrays."""
    arrays: dict[str, np.ndarray] = {}
    stored: dict[int, tuple[str, np.ndarray]] = {}  # an array that members share is stored once

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        key, _ = stored.setdefault(id(value), (str(len(stored)), value))
        arrays[key] = np.ascontiguousarray(value).reshape(value.shape)
        return {_ARRAY: key}

    text = json.dumps(state, default=set_aside)
    arrays["state"] = np.frombuffer(text.encode(), np.uint8)  # metadata is limited to 100 MB
    header = {"format": FORMAT, "version": __version__, "crc32": _checksum(arrays)}
    with whole_file(path, overwrite=overwrite) as draft:
        write_arrays(draft, arrays, {MARK: json.dumps(header)})


def model_path(path: PathLike) -> Path:
    """A run's folder stands for its model file."""
    path = Path(path).expanduser()
    return path / NAME if path.is_dir() else path


def read_model(path: Path) -> dict[str, Any]:
    if not path.exists():
        recover(path.parent)  # a fit may have been killed while its files were moving in
    if not path.is_file():
        raise InputError(
            f"There is no model at {path}. Give the folder that fit wrote, or its {NAME}."
        )
    try:
        mapped, metadata = map_arrays(path)
        header = _header(path, metadata)
        arrays = {key: array.copy() for key, array in mapped.items()}
        if header["crc32"] != _checksum(arrays):
            raise ValueError("its checksum does not match")
        state = json.loads(
            arrays["state"].tobytes(),
            object_hook=lambda found: arrays[found[_ARRAY]] if list(found) == [_ARRAY] else found,
        )
        return upgrade(state, header["format"])
    except InputError:
        raise
    except (SafetensorError, OSError, *DAMAGE) as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is truncated, damaged or not a model file ({error}). "
        "Copy it again from where it was saved, or fit again."
    )


def _header(path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    if MARK not in metadata:
        raise InputError(
            f"{path} is a safetensors file, but not a nodewise model. Give the one that fit wrote."
        )
    header = json.loads(metadata[MARK])
    if header["format"] > FORMAT:
        raise InputError(
            f"{path} has format {header['format']}, from a newer nodewise ({header['version']}); "
            f"this one ({__version__}) reads up to format {FORMAT}. Upgrade nodewise."
        )
    return header


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    return crc32(arrays[key] for key in sorted(arrays))
