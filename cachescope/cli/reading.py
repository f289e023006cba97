"""The options that every command which reads logs takes."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cachescope.engine.analysis import Analysis
    from cachescope.engine.config import Config
    from cachescope.engine.selection import Selection

Files = Annotated[list[str], typer.Argument(metavar="FILES", help="Logs, folders or globs; - for standard input.")]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Your own rules, prices and model names [default: cachescope.toml]."),
]


@dataclass(frozen=True)
class Reading:
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only requests from this UTC time, or this age (90m, 2d).")
    ] = None
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only requests before this time.")] = None
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only models with this in their name.")] = None
    where: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only requests with this value. Can be repeated.")
    ] = None
    by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Group by conversation, model, cause, scope, user, a header or a tag."),
    ] = None
    config_file: ConfigFile = None

    def config(self) -> "Config":
        from cachescope.engine.config import load_config

        return load_config(self.config_file)

    def selection(self) -> "Selection":
        from cachescope.engine.selection import Selection, parse_time

        try:
            since, until = (parse_time(text) if text else None for text in (self.since, self.until))
        except ValueError:
            raise typer.BadParameter("a time looks like 2027-01-02, 2027-01-02T14:30Z or 90m") from None
        tests = [test.partition("=") for test in self.where or ()]
        if not all(equals for _, equals, _ in tests):
            raise typer.BadParameter("--where takes KEY=VALUE")
        return Selection(since, until, self.model, tuple((key, value) for key, _, value in tests))

    def analyze(self, paths: Sequence[str]) -> "Analysis":
        """Judges everything, with progress on a terminal, and then applies the filters."""
        from cachescope.engine.timeline import analyze

        selection = self.selection()
        with progress_bar("Reading") as progress:
            analysis = analyze(paths, config=self.config(), progress=progress)
        return analysis.select(selection) if selection else analysis


def reads_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `Reading`, and passes them to its `reading` parameter."""
    shared = inspect.signature(Reading).parameters
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "reading"]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]

    @wraps(command)
    def with_options(**values: Any) -> None:
        reading = Reading(**{name: values.pop(name) for name in shared})
        command(reading=reading, **values)

    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback that takes (done, total) and draws on standard error. None where that is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
