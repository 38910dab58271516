"""Shows a built site on loopback."""

import sys
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ..benchmark.errors import UserError


def serve(site: str | Path, port: int) -> None:
    """Serve until Ctrl-C. Port 0 is any free one."""
    handler = partial(SimpleHTTPRequestHandler, directory=Path(site).expanduser())
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError) as error:
        raise UserError(
            f"port {port} cannot be used ({error}); pass another with --port"
        ) from error
    with server, suppress(KeyboardInterrupt):
        print(f"Serving on http://127.0.0.1:{server.server_port}/", file=sys.stderr, flush=True)
        server.serve_forever()
