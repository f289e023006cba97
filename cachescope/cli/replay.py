"""`cachescope replay`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cachescope.cli.places import Place
from cachescope.cli.reading import ConfigFile, Reading

if TYPE_CHECKING:
    from cachescope.diagnosis.verdict import Verdict
    from cachescope.replay.bench import Bench
    from cachescope.replay.destination import Target
    from cachescope.replay.draft import Draft


def _option(name: str, metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, **limits)


def replay(
    place: Annotated[str, typer.Argument(metavar="FILE:LINE", help="The request. With no line, the dearest miss.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="FILES", help="Logs with its baseline.")] = None,
    fix: Annotated[bool, typer.Option(help="Without a screen, try the mechanical fix as well.")] = True,
    model: Annotated[str | None, _option("--model", "NAME", "Send both to another model.")] = None,
    ttl: Annotated[str | None, _option("--ttl", "TTL", "Ask for another lifetime, such as 1h.")] = None,
    settings: Annotated[list[str] | None, _option("--set", "NAME=VALUE", "Change a setting in both.")] = None,
    gap: Annotated[str | None, _option("--gap", "TIME", "From one start to the next: 6m, 0 or ready.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Send to a real server, after a confirmation.")] = False,
    base_url: Annotated[str | None, _option("--base-url", "URL", "Where live trials go.")] = None,
    key_env: Annotated[str | None, _option("--key-env", "NAME", "The variable that holds the key.")] = None,
    repeat: Annotated[int, _option("--repeat", "N", "Runs of each live trial.", min=1, max=100)] = 1,
    timeout: Annotated[float, _option("--timeout", "SECONDS", "For each live call.", min=0.01)] = 120,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm in advance. Needs --max-cost.")] = False,
    max_cost: Annotated[float | None, _option("--max-cost", "USD", "Send nothing that may cost more.", min=0)] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the trials as JSON.")] = False,
    save: Annotated[Path | None, _option("--save", "FILE", "Write the trials to a new log.")] = None,
    export: Annotated[
        Literal["python", "curl"] | None, typer.Option(help="Print the last pair as a script, and send nothing.")
    ] = None,
    config_file: ConfigFile = None,
) -> None:
    """Reproduce a miss, mend it and prove the fix.

    In a terminal this opens the workbench. Trials go to a free, offline sandbox unless you give --live.
    """
    from cachescope.replay.bench import Bench, write_new
    from cachescope.replay.destination import Target
    from cachescope.replay.draft import ReplayError

    if yes and max_cost is None:
        raise typer.BadParameter("--yes needs --max-cost")
    if export and (json or save or live):
        raise typer.BadParameter("--export sends nothing, so it cannot go with --json, --save or --live")
    on_screen = sys.stdin.isatty() and sys.stdout.isatty() and not (json or save or export or yes)
    if (base_url or repeat > 1) and not (live or on_screen or export):
        raise typer.BadParameter("--base-url and --repeat are for a real server, so they need --live")
    if save and (save.exists() or not save.parent.is_dir()):
        raise ReplayError(f"{save}: {'file exists' if save.exists() else 'no such folder'}.")
    named = Place.parse(place)
    reading, target = Reading(config_file=config_file), Target(base_url, key_env, timeout, max_cost)
    bench = Bench(_dearest(named.requests(reading.analyze([named.file, *(more or ())]))), reading.config())
    _edit(bench, model, ttl, settings or [], gap)
    if on_screen:
        from cachescope.tui.base import BaseApp
        from cachescope.tui.workbench import Choices, WorkbenchScreen

        BaseApp(WorkbenchScreen(bench.verdict, bench.config, bench=bench, choices=Choices(target, repeat, live))).run()
        return
    drafts, advice = [bench.draft], None
    if fix and bench.fix():
        drafts.append(bench.draft)
    elif fix:
        advice = bench.advice()
    if export:
        from cachescope.replay.export import script

        sys.stdout.buffer.write(script(bench.draft, export, target).encode())
        return
    error = None
    try:
        if live:
            _send(bench, drafts, target, repeat, yes)
        else:
            bench.trials += map(bench.predict, drafts)
    except ReplayError as failure:
        error = failure
    finally:
        if save and (log := bench.log()):
            write_new(save, log)
    _print(bench, advice, str(error) if error else None, json)
    if error:
        raise error


def _dearest(requests: "list[Verdict]") -> "Verdict":
    return max(requests, key=lambda v: (bool(v.digest.prompt.blocks), v.wasted_usd or 0, v.lost_tokens, v.number))


def _edit(bench: "Bench", model: str | None, ttl: str | None, settings: list[str], gap: str | None) -> None:
    from cachescope.model.display import ttl_seconds
    from cachescope.replay import edits

    changes: list[Callable[[Draft], Draft]] = [partial(edits.set_model, model=model)] if model else []
    changes += [partial(edits.set_setting, assignment=assignment) for assignment in settings]
    changes += [partial(edits.set_ttl, ttl=ttl_seconds(ttl) or 0)] if ttl else []
    changes += [partial(edits.set_gap, gap=edits.parse_gap(gap))] if gap else []
    for change in changes:
        if not (draft := change(bench.draft)).same_as(bench.draft):
            bench.apply(draft)


def _send(bench: "Bench", drafts: "list[Draft]", target: "Target", repeats: int, confirmed: bool) -> None:
    from cachescope.model.display import visible
    from cachescope.replay.draft import ReplayError
    from cachescope.replay.live import send
    from cachescope.replay.order import make_order

    order = make_order(bench, drafts, target, repeats)
    for label, text in order.terms():
        print(f"{label:<7}{visible(text)}", file=sys.stderr)
    order.check_budget()
    if not confirmed:
        if not sys.stdin.isatty():
            raise ReplayError("Nothing was sent. With no terminal to ask on, --live needs --yes and --max-cost.")
        print(f"Send these prompts to {visible(order.hosts)}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ReplayError("Nothing was sent.")
    send(bench, order, tell=lambda doing: print(visible(doing), file=sys.stderr))


def _print(bench: "Bench", advice: str | None, error: str | None, json: bool) -> None:
    from rich.console import Console

    from cachescope.model.body import encode
    from cachescope.report.replay import as_json, printed
    from cachescope.report.terminal import show

    if json:
        sys.stdout.buffer.write(encode(as_json(bench, advice, error)) + b"\n")
    elif bench.trials:
        show(Console(), printed(bench, advice))
