"""The commands. Each imports what it needs only when it runs."""

import gc
import io
import os
import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

import typer

from cachescope.cli import (
    check,
    compare,
    diff,
    estimate,
    plan,
    proxy,
    redact,
    replay,
    report,
    rules,
    run,
    sandbox,
    tail,
)
from cachescope.cli.open import demo, open_logs

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "open": open_logs,
    "demo": demo,
    "report": report.report,
    "diff": diff.diff,
    "run": run.run,
    "proxy": proxy.proxy,
    "tail": tail.tail,
    "replay": replay.replay,
    "sandbox": sandbox.sandbox,
    "plan": plan.plan,
    "estimate": estimate.estimate,
    "check": check.check,
    "compare": compare.compare,
    "redact": redact.redact,
    "rules": rules.rules,
}
for _name, _command in _COMMANDS.items():
    app.command(
        _name,
        short_help=(_command.__doc__ or "").partition("\n")[0],
        context_settings={"allow_interspersed_args": _name != "run"},  # what follows a program is its own
    )(_command)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cachescope {version('cachescope')}")
        raise typer.Exit


@app.callback()
def cachescope(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Why an LLM prompt cache missed, what it cost and what to change.

    `cachescope FILES...` is short for `cachescope open FILES...`.
    """


def _is_command(word: str) -> bool:
    """A misspelt one counts, so that it gets a suggestion and is not taken for a missing log."""
    if word in (*_COMMANDS, "--help", "-h", "--version"):
        return True
    return word.isalpha() and not Path(word).exists() and bool(get_close_matches(word, _COMMANDS, cutoff=0.75))


def main() -> None:
    from cachescope.model.exchange import LogError

    # A log becomes many small objects that all live to the end, so frequent collection would find nothing.
    gc.set_threshold(200_000, 20, 100)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale, a file gets every glyph
    arguments = sys.argv[1:]
    if not (arguments and _is_command(arguments[0])):
        arguments.insert(0, "open")
    try:
        try:
            app(arguments, prog_name="cachescope")
        finally:
            sys.stdout.flush()
    except LogError as error:
        from cachescope.model.display import visible

        print(f"cachescope: {visible(str(error))}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        sys.exit(141)
