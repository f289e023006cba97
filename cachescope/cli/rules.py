"""`cachescope rules`."""

from typing import Annotated

import typer

from cachescope.cli.reading import ConfigFile


def rules(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="As a request names it.")] = None,
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="Who serves it, as a host or URL [default: its maker].")
    ] = None,
    config_file: ConfigFile = None,
) -> None:
    """Show the cache rules and prices in force."""
    from rich.console import Console

    from cachescope.engine.config import load_config
    from cachescope.report import rules as report
    from cachescope.report.terminal import WIDEST, show

    config, console = load_config(config_file), Console()
    url, width = f"//{host}" if host and "//" not in host else host or "", min(console.width, WIDEST)
    try:
        route = config.rulebook().route(url, model)
    except ValueError:
        raise typer.BadParameter("--host takes a host name or a URL") from None
    show(console, report.of_model(route, config.price_list(), width) if model else report.overview(config, url, width))
