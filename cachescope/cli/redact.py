"""`cachescope redact`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from cachescope.cli.reading import Files, Reading, reads_logs


@reads_logs
def redact(
    reading: Reading,
    paths: Files,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write [default: standard output].")
    ] = None,
) -> None:
    """Write a log with no prompt text, secrets or ids, for a bug report."""
    from shutil import copyfileobj
    from tempfile import TemporaryDirectory

    from cachescope.cli.report import warn_of_skipped
    from cachescope.engine.config import Config
    from cachescope.engine.timeline import analyze
    from cachescope.model.display import plural, visible
    from cachescope.model.exchange import LogError
    from cachescope.redact import redacted
    from cachescope.redact.survival import differences

    if output is None and sys.stdout.isatty():
        raise LogError("Name a file with -o, or redirect the output.")
    analysis = reading.analyze(paths)
    if not analysis.requests:
        raise LogError("No request matches the filters.")
    sources = {verdict.exchange.source for verdict in (analysis.whole or analysis).requests}
    sources |= {each.source for each in analysis.skipped}
    if output and output.exists() and any(Path(name).exists() and output.samefile(name) for name in sources):
        raise LogError(f"{output} is one of the logs being read. Name another file.")
    with TemporaryDirectory() as folder:
        draft = Path(folder, "redacted.jsonl")
        try:
            with draft.open("wb") as lines:
                lines.writelines(redacted(analysis))
            # The reader of a bug report has no configuration of ours.
            changes = list(differences(analysis, analyze([draft], config=Config())))
            with draft.open("rb") as lines, output.open("wb") if output else nullcontext(sys.stdout.buffer) as out:
                copyfileobj(lines, out)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise LogError(f"{error.filename or 'The output'}: {(error.strerror or 'failed').lower()}.") from error
    warn_of_skipped(analysis.skipped)
    done = f"Redacted {plural(len(analysis.requests), 'request')}{f' into {output}' if output else ''}."
    for sentence in (done, *(changes or ["Usage, causes and lost tokens are as they were."])):
        print(visible(sentence), file=sys.stderr)
