"""What every route does."""

import json
from typing import Any

from fastapi import HTTPException, Response


def check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise HTTPException(
            413, f"The request has {count:,} {what}; the limit is {most:,} (--max-rows)."
        )


def reply(content: Any, status: int = 200) -> Response:
    """In ASCII, since a request can spell text that UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")
