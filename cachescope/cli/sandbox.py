"""`cachescope sandbox`."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from cachescope.cli.reading import ConfigFile

if TYPE_CHECKING:
    from cachescope.sandbox.provider import Reply


def sandbox(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8484,
    latency: Annotated[
        float,
        typer.Option(
            min=0, max=3600, metavar="SECONDS", help="The time to the first token. Calls that start within it miss."
        ),
    ] = 0.2,
    config_file: ConfigFile = None,
) -> None:
    """Serve a simulated provider, to try an app's caching with no key."""
    from cachescope.engine.config import load_config
    from cachescope.model.exchange import LogError
    from cachescope.sandbox.provider import Sandbox
    from cachescope.sandbox.server import serving

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        provider = Sandbox(load_config(config_file), latency=latency)
        try:
            url = stack.enter_context(serving(provider, port=port, listener=_tell))
        except OSError as error:
            raise LogError(f"Port {port}: {os.strerror(error.errno or 0).lower()}. Try another --port.") from error
        print(f"The sandbox is at {url}. Usage is simulated, and any key will do. Ctrl-C stops it.", file=sys.stderr)
        print(f"export ANTHROPIC_BASE_URL={url} OPENAI_BASE_URL={url}/v1 GOOGLE_GEMINI_BASE_URL={url}", flush=True)
        while True:
            time.sleep(3600)


def _tell(path: str, reply: "Reply") -> None:
    from cachescope.model.display import visible

    if usage := reply.usage:
        outcome = (
            f"read {usage.cache_read:>7,}  write {usage.cache_write:>7,}  uncached {usage.uncached:>7,}  simulated"
        )
    else:
        outcome = f"{reply.status} {reply.body['error']['message']}"
    print(visible(f"{time.strftime('%H:%M:%S')}  {path}  {outcome}"), file=sys.stderr)
