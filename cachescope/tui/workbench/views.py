"""What the workbench says of its trials."""

from functools import partial

from rich.text import Text

from cachescope.model.display import usd, visible
from cachescope.replay.bench import Bench
from cachescope.replay.changes import Hunk
from cachescope.replay.edits import timing
from cachescope.replay.fixes import FIXES
from cachescope.replay.trial import Trial, input_cost
from cachescope.report.diff.explain import Explanation, explain
from cachescope.report.diff.lines import fit, hanging, spread
from cachescope.report.palette import Palette
from cachescope.report.replay import Row, conclusion, counts, diff_lines, title
from cachescope.tui.table import Column

DRAFT = "draft"


def rows(bench: Bench) -> list[Row]:
    """The log, each trial, and the draft unless it is what was tried last."""
    trials = list(bench.trials)
    listed = [Row.logged(bench.verdict), *(Row.of(str(number), trial) for number, trial in enumerate(trials, 1))]
    if not trials or trials[-1].draft is not bench.draft:
        listed.append(Row.of(DRAFT, bench.state.prediction))
    return listed


def columns(pinned: Row | None) -> list[Column[Row]]:
    def name(row: Row, palette: Palette) -> Text:
        return Text(row.name, f"bold reverse {palette.accent}" if pinned and pinned.request is row.request else "bold")

    def count(index: int, row: Row, palette: Palette) -> Text:
        return counts(row.request, palette)[index]

    def baseline(row: Row, palette: Palette) -> Text:
        return Text(" / ", palette.muted).join(counts(row.baseline, palette)[:2])

    return [
        Column("", 5, name),
        Column("Trial", 0, lambda row, _: visible(row.label)),
        Column("Result", 20, Row.outcome),
        Column("Baseline r / w", 17, baseline, figures=True, needs=115),
        Column("", 10, lambda row, palette: palette.bar(row.request.usage, 10), needs=130),
        Column("Read", 7, partial(count, 0), figures=True),
        Column("Write", 7, partial(count, 1), figures=True),
        Column("Uncached", 8, partial(count, 2), figures=True, needs=90),
        Column("Input $", 8, partial(count, 3), figures=True),
    ]


def masthead(bench: Bench | None, row: Row | None, doing: str, width: int, palette: Palette) -> list[Text]:
    """It says where the figures on the screen come from."""
    if doing:
        return [spread(Text(f"● {visible(doing)}", f"bold {palette.written}"), Text("esc cancels"), width)]
    name = Text.assemble(("cachescope", f"bold {palette.accent}"), "  ", ("Workbench", "bold"))
    if not (bench and row):
        return [name]
    source = "simulated" if row.request.exchange.simulated else f"live: {row.trial.host}" if row.trial else "logged"
    return [spread(name.append(f"  {title(bench.verdict)}"), Text(visible(source), palette.written), width)]


def explanation(bench: Bench, row: Row) -> Explanation:
    trial, logged = row.trial, bench.verdict
    if trial is None:
        return explain(logged, None)
    fault, hit = trial.request.fault, trial.result == "hit"
    headline, _, why = conclusion(trial, logged).partition(". ")
    said = Explanation("hit" if hit else "defect" if trial.result == "miss" else "warning", headline.rstrip("."))
    said.tags = [f"sent {timing(trial.draft.gap)}"] * (trial.draft.gap is not None)
    was, now = input_cost(logged), input_cost(trial.request)
    if hit and trial.draft.steps and was is not None and now is not None:
        said.loss = f"{usd(was)} → {usd(now)} a call"
    if trial.error:
        said.headline, said.facts = headline.partition(":")[0], [("Why", trial.error)]
    elif fault:
        said.facts = [("Why", f"{why.rstrip('.')}: {fault.detail}"), ("Fix", fault.fix)]
    elif trial.draft.steps:
        said.facts = [("Done", trial.label)]
    said.facts += [("Note", note) for note in trial.notes]
    if trial.draft is bench.draft and (step := _next_step(bench, trial, row.name == DRAFT)):
        said.facts.append(("Next", step))
    return said


def _next_step(bench: Bench, trial: Trial, untried: bool) -> str | None:
    if trial.error:
        return "Press u to undo the last edit."
    if trial.result != "hit":
        return "Press f to try the fix, or e to edit by hand." if trial.request.cause in FIXES else None
    if not trial.draft.steps:
        return "Press l to try it on a real server, several times." if trial.simulated and bench.verdict.fault else None
    if trial.simulated:
        return f"Press {'r to run it as a trial, or ' * untried}l to confirm it on a real server."
    return "Carry the changes into your code. Press s to save the trials, or x for a script."


def forecast(outcome: Trial | str, width: int, palette: Palette) -> list[Text]:
    """What saving an edit would do, or why it cannot be saved."""
    if isinstance(outcome, str):
        return [fit(Text(visible(outcome), palette.divergent), width)]
    names = ("read", "write", "uncached", "input")
    figures = (
        Text.assemble((f"{name} ", palette.muted), figure)
        for name, figure in zip(names, counts(outcome.request, palette), strict=True)
    )
    return [fit(Text("   ").join([Row.of(DRAFT, outcome).outcome(palette), *figures]), width)]


def change_lines(hunks: list[Hunk], width: int, palette: Palette) -> list[Text]:
    if not hunks:
        words = "None yet. What you fix or edit shows here, as a diff to carry into your code."
        return list(hanging(Text(), Text(words, palette.muted), width))
    return [fit(line, width) for line in diff_lines(hunks, palette)]
