"""Options of ``nodewise serve``."""

from dataclasses import dataclass
from ipaddress import ip_address

from nodewise.options.field import option

TOKEN = "NODEWISE_TOKEN"  # in the environment, where other users' ps does not show it


@dataclass(kw_only=True)
class ServeOptions:
    host: str = option(
        "127.0.0.1", f"Where to listen; beyond this machine needs {TOKEN}.", metavar="ADDRESS"
    )
    port: int = option(8000, "The port; 0 takes any free one.", least=0, below=65536)
    max_rows: int = option(10_000, "The most ids and new rows in one request.", least=1)
    max_body: int = option(10_000_000, "The most bytes in one request.", least=1)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
