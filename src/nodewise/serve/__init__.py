"""A bound model over HTTP. It needs the extra ``serve``."""
