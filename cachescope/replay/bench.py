"""One logged request on the bench: its drafts, with undo, and the trials made of them."""

import os
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.config import Config
from cachescope.engine.digest import Digester
from cachescope.replay.changes import Hunk, changes
from cachescope.replay.draft import Draft, ReplayError
from cachescope.replay.fixes import mend
from cachescope.replay.isolation import without_bound_thinking
from cachescope.replay.logged import logged_draft
from cachescope.replay.trial import Trial, simulate


@dataclass(frozen=True)
class State:
    prediction: Trial
    changes: list[Hunk]


class Bench:
    """One thread at a time may change it. Raises LogError where the log does not hold the request's body."""

    def __init__(self, verdict: Verdict, config: Config) -> None:
        self.verdict, self.config = verdict, _calibrated(config, verdict)
        self.logged = logged_draft(verdict, Digester(self.config.rulebook()))
        self.trials: list[Trial] = []
        self.stray_lines: list[bytes] = []
        """Calls of a live run that broke off. They may have been paid for, so they are saved too."""
        self._past = [State(self.predict(self.logged), [])]
        self._undone: list[State] = []

    @property
    def state(self) -> State:
        return self._past[-1]

    @property
    def draft(self) -> Draft:
        return self.state.prediction.draft

    def predict(self, draft: Draft) -> Trial:
        return simulate(without_bound_thinking(draft, self.logged), self.config)

    def apply(self, draft: Draft) -> None:
        if draft.same_as(self.draft):
            raise ReplayError("That changes nothing.")
        self._push(self.predict(draft))

    def fix(self) -> bool:
        """Applies the mechanical fix as one step, if there is one that helps."""
        mended = mend(self.state.prediction, self.predict)
        if mended:
            self._push(mended)
        return mended is not None

    def advice(self) -> str | None:
        """What is left to say where `fix` finds nothing to do."""
        prediction, logged = self.state.prediction, self.verdict.fault
        if fault := prediction.request.fault:
            return f"This has no mechanical fix. {fault.fix}"
        if logged and not (prediction.draft.steps or prediction.error):
            return f"The sandbox does not reproduce this miss. {logged.fix}"
        return None

    def undo(self) -> None:
        if len(self._past) == 1:
            raise ReplayError("There is nothing to undo.")
        self._undone.append(self._past.pop())

    def redo(self) -> None:
        if not self._undone:
            raise ReplayError("There is nothing to redo.")
        self._past.append(self._undone.pop())

    def revert(self) -> None:
        """Back to the log, as a step that can itself be undone."""
        self.apply(self.logged)

    def run(self) -> Trial:
        """A trial of the draft in the sandbox."""
        self.trials.append(self.predict(self.draft))
        return self.trials[-1]

    def log(self) -> bytes:
        """Every trial, as an ordinary log."""
        lines = [line for trial in self.trials for run in trial.runs for line in run.lines]
        return b"".join(lines + self.stray_lines)

    def _push(self, prediction: Trial) -> None:
        self._past.append(State(prediction, changes(self.logged, prediction.draft)))
        self._undone.clear()


def write_new(path: Path, content: bytes) -> None:
    """A private file that did not exist, so that no log is ever written over."""
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    except (OSError, ValueError) as error:
        raise ReplayError(f"{path}: {(getattr(error, 'strerror', None) or str(error)).lower()}.") from error


def _calibrated(config: Config, verdict: Verdict) -> Config:
    """The sandbox counts tokens at the rate that the logged usage shows, so that its figures compare with the log's."""
    ruler = verdict.ruler()
    if not ruler.anchors or not ruler.total:
        return config
    return replace(config, rules=[*config.rules, {"chars_per_token": ruler.offsets[-1] / ruler.total}])
