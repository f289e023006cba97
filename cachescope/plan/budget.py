"""What a log has to keep to, and whether it does."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from cachescope.diagnosis.causes import KINDS
from cachescope.diagnosis.findings import Finding
from cachescope.engine.analysis import Analysis
from cachescope.model.exchange import LogError
from cachescope.plan.scores import Scores, scores, waste


class Budget(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    strict: bool = False
    """Trade-offs count as well as defects."""
    min_hit_rate: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_waste: Annotated[float, Meta(ge=0)] | None = None
    """US dollars that the findings which count may waste. With no such allowance, any of them breaks the budget."""
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for cause in self.ignore:
            if cause not in KINDS:
                raise ValueError(f"there is no cause named {cause!r}; the causes are {', '.join(KINDS)}")

    def excuses(self, finding: Finding) -> bool:
        return finding.kind == "provider" or finding.cause in self.ignore

    def counts(self, finding: Finding) -> bool:
        return not self.excuses(finding) and (self.strict or finding.kind == "defect")


class Limit(Struct, frozen=True):
    """One line of a budget, and how the log stands against it."""

    name: Literal["findings", "max-waste", "min-hit-rate"]
    limit: float
    value: float | None
    """None where it is unknown, which does not pass."""
    passed: bool


class Check(Struct, frozen=True):
    budget: Budget
    scores: Scores
    limits: list[Limit]
    counted: list[Finding]
    allowed: list[Finding]
    compared: int
    """Requests that had an earlier one to be compared with."""

    @property
    def passed(self) -> bool:
        return all(limit.passed for limit in self.limits)


def check(analysis: Analysis, budget: Budget) -> Check:
    """Raises LogError if there is no request to check."""
    sums, findings = scores(analysis), analysis.findings
    if not sums.requests:
        why = (
            "every one failed"
            if analysis.requests
            else "none matches the filters"
            if analysis.whole
            else "none was made"
        )
        raise LogError(f"There is no request to check: {why}.")
    counted = [finding for finding in findings if budget.counts(finding)]
    if budget.max_waste is None:
        limits = [Limit("findings", 0, len(counted), not counted)]
    else:
        wasted = waste(counted)
        limits = [Limit("max-waste", budget.max_waste, wasted, wasted is not None and wasted <= budget.max_waste)]
    if budget.min_hit_rate is not None:
        excused = sum(finding.lost_tokens for finding in findings if budget.excuses(finding))
        rate = (sums.read + excused) / sums.tokens if sums.tokens else None
        limits.append(
            Limit("min-hit-rate", budget.min_hit_rate, rate, rate is not None and rate >= budget.min_hit_rate)
        )
    allowed = [finding for finding in findings if not budget.counts(finding)]
    return Check(budget, sums, limits, counted, allowed, sum([bool(each.baseline) for each in analysis.requests]))


def load_budget(folder: Path) -> Budget:
    """From `[tool.cachescope.check]` in the nearest pyproject.toml at or above a folder. Raises LogError."""
    files = (each / "pyproject.toml" for each in (folder, *folder.parents))
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        return Budget()
    try:
        settings: object = tomllib.loads(file.read_text("utf-8-sig"))
        for name in ("tool", "cachescope", "check"):
            settings = msgspec.convert(settings, dict[str, object]).get(name, {})
        return msgspec.convert(settings, Budget)
    except OSError as error:
        raise LogError(f"{file}: {(error.strerror or 'cannot be read').lower()}.") from error
    except ValueError as error:
        raise LogError(f"{file}: [tool.cachescope.check]: {error}.") from error
