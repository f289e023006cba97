"""One request, named on the command line as FILE:LINE."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cachescope.diagnosis.verdict import Verdict
    from cachescope.engine.analysis import Analysis


class Place(NamedTuple):
    file: str
    """A folder, a glob or standard input will do as well."""
    line: int | None

    @classmethod
    def parse(cls, name: str) -> "Place":
        file, _, line = name.rpartition(":")
        return cls(file, int(line)) if file and line.isdecimal() and not Path(name).exists() else cls(name, None)

    def requests(self, analysis: "Analysis") -> "list[Verdict]":
        """The one on that line, or with no line all that the file holds. Raises LogError if there is none."""
        from cachescope.logs.paths import expand
        from cachescope.logs.storage import name_of
        from cachescope.model.exchange import LogError

        files = {Path(name_of(file)).resolve() for file in expand([self.file])[0]}
        known = {verdict.exchange.source for verdict in analysis.requests} | {each.source for each in analysis.skipped}
        sources = {source for source in known if Path(source).resolve() in files}
        held = [verdict for verdict in analysis.requests if verdict.exchange.source in sources]
        found = [verdict for verdict in held if self.line in (None, verdict.exchange.line)]
        if self.line is not None and len({verdict.exchange.source for verdict in found}) > 1:
            raise LogError(f"{self.file} holds several logs with a line {self.line}. Name one of them.")
        if found:
            return found
        for skipped in analysis.skipped:
            if skipped.source in sources and (self.line is None or skipped.line in (self.line, None)):
                raise LogError(f"{skipped}.")
        if not held:
            raise LogError(f"{self.file} holds no request.")
        last = max(verdict.exchange.line for verdict in held)
        raise LogError(f"{self.file}:{self.line}: no request there. The last is on line {last}.")
