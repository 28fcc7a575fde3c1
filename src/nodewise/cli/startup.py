"""Cheaper imports, by changes to the whole process. So the command makes them, not the library."""

import atexit
import gc
import sys

_PARTNERS = ("sklearn", "pandas", "matplotlib", "pyarrow", "dask")


class _LeanLightGBM:
    """An import hook. LightGBM imports whichever of its optional partners are installed, which
    takes as long as torch does. No command uses them through it, so it is told they are absent."""

    def find_spec(self, name: str, *_: object) -> None:
        lightgbm = sys.modules.get("lightgbm")
        if name in _PARTNERS and lightgbm and not hasattr(lightgbm, "Booster"):
            raise ModuleNotFoundError(name)


def start_quickly() -> None:
    modules = len(sys.modules)

    def spare_imports(phase: str, _: object) -> None:
        """Imports make a million objects that stay, and searching them for garbage takes 0.3 s."""
        nonlocal modules
        if phase == "start" and modules != len(sys.modules):
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(10_000, 20, 100)
    gc.callbacks.append(spare_imports)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _LeanLightGBM())
