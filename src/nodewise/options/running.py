"""Options that say where and how training runs."""

from dataclasses import dataclass

from nodewise.options.field import option


@dataclass(kw_only=True, eq=False, repr=False)
class RunOptions:
    seed: int = option(0, "Decides every random choice.", least=0, below=2**63)
    device: str = option("cpu", "cpu, cuda or cuda:N.")
    verbose: bool = option(False, "Print remarks and progress to stderr.")
