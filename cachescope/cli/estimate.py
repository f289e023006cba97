"""`cachescope estimate`."""

import math
from typing import Annotated

import typer

from cachescope.cli.reading import ConfigFile
from cachescope.cli.results import AsJson, print_json

_DAY = 86_400


def share(text: str) -> float:
    """`0.75` or `75%`."""
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise typer.BadParameter("a rate looks like 0.75 or 75%")
    return value


def amount(text: str) -> float:
    """`2000`, `2,000` or `2k`."""
    digits = str(text).lower().replace(",", "")
    try:
        value = float(digits[:-1]) * 1000 if digits.endswith("k") else float(digits)
    except ValueError:
        value = math.nan
    if not 0 < value < 1e12:
        raise typer.BadParameter("give a positive number, such as 2000 or 2k")
    return value


def _seconds(text: str) -> float:
    from cachescope.model.display import ttl_seconds

    seconds = ttl_seconds(text if text.endswith(("s", "m", "h")) else f"{text}s")
    if seconds is None:
        raise typer.BadParameter("a gap looks like 45s, 10m or 2h")
    return seconds


def estimate(
    prefix: Annotated[float, typer.Option(metavar="TOKENS", parser=amount, help="What every call begins with.")],
    model: Annotated[list[str], typer.Option(metavar="NAME", help="Repeat it to compare several.")],
    calls_per_day: Annotated[
        float | None, typer.Option(metavar="COUNT", parser=amount, help="[default: a whole day of --gap]")
    ] = None,
    gap: Annotated[
        float | None, typer.Option(metavar="TIME", parser=_seconds, help="From one call to the next: 45s, 10m, 2h.")
    ] = None,
    hit_rate: Annotated[
        float | None, typer.Option(metavar="RATE", parser=share, help="The share of calls that hit: 0.75 or 75%.")
    ] = None,
    provider: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="direct, bedrock, vertex, azure or openrouter. Can be repeated."),
    ] = None,
    days: Annotated[float, typer.Option(metavar="COUNT", parser=amount, help="The period to add up.")] = 30,
    json: AsJson = False,
    config_file: ConfigFile = None,
) -> None:
    """What caching a prefix would save, with no log.

    With neither --gap nor --hit-rate, calls are taken to arrive at random times all day.
    """
    from rich.console import Console

    from cachescope.engine.config import load_config
    from cachescope.plan import estimate as sums
    from cachescope.report import estimate as report

    if gap is not None and hit_rate is not None:
        raise typer.BadParameter("give --gap or --hit-rate, not both: the gap decides the hit rate")
    calls = calls_per_day or (gap and _DAY / gap)
    if not calls:
        raise typer.BadParameter("give --calls-per-day, or a --gap to work it out from")
    if gap and (calls - 1) * gap > _DAY:
        raise typer.BadParameter(f"{calls:,.0f} calls that far apart do not fit in a day")
    if unknown := set(provider or ()) - set(sums.PROVIDERS):
        raise typer.BadParameter(f"--provider takes {', '.join(sums.PROVIDERS)}, not {min(unknown)!r}")
    traffic = sums.Traffic(math.ceil(prefix), calls, days, gap, hit_rate)
    estimates = sums.estimate(traffic, model, provider or ["direct"], load_config(config_file))
    if json:
        print_json({None: report.data(traffic, estimates)})
    else:
        report.print_estimates(traffic, estimates, Console())
