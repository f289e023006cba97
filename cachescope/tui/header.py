"""The top of the screen: which log this is, its totals and its cost over time."""

from collections.abc import Iterator, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.display import percent, usd
from cachescope.report.diff.lines import fit
from cachescope.report.palette import Palette
from cachescope.report.tables import UNKNOWN, tokens
from cachescope.tui.chart import Chart
from cachescope.tui.columns import countdown
from cachescope.tui.drawn import Drawn
from cachescope.tui.loading import Loader
from cachescope.tui.summary import Summary

_MARKS = {"simulated": "simulated", "predicted": "predicted", "inferred": "inferred", "partial": "partial log"}
_PROGRESS = 12


class Masthead(Horizontal):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    Masthead { height: 5; padding: 0 2 1 2; }
    Masthead > #figures { width: 1fr; height: 100%; }
    Masthead > Chart { width: 42%; height: 100%; }
    .-narrow Masthead > Chart { width: 25%; }
    .-short Masthead { height: 2; padding: 0 1; }
    .-short Masthead > Chart { width: 24%; height: 1; }
    """

    def __init__(self, loader: Loader) -> None:
        super().__init__()
        self.chart = Chart()
        self._loader = loader
        self._summary: Summary | None = None
        self._figures = Drawn(self._draw, id="figures")

    def compose(self) -> ComposeResult:
        yield from (self._figures, self.chart)

    def show(self, summary: Summary) -> None:
        self._summary = summary
        self.chart.plot(summary.spending)
        self.redraw()

    def redraw(self) -> None:
        self._figures.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def _draw(self, width: int, palette: Palette) -> list[Text]:
        short, figures = self.screen.has_class("-short"), list(self._totals(palette))
        name = self._name_line(width - 2, palette)
        if short:
            inline = [Text.assemble((f"{label} ", palette.muted), value) for label, value in figures]
            return [name, _as_many_as_fit(inline, width)]
        sizes = [max(len(label), len(value)) + 2 for label, value in figures]
        labels = [fit(Text(label, palette.muted), size) for (label, _), size in zip(figures, sizes, strict=True)]
        values = [fit(value, size) for (_, value), size in zip(figures, sizes, strict=True)]
        return [name, Text(), _as_many_as_fit(values, width), _as_many_as_fit(labels, width)]

    def _name_line(self, width: int, palette: Palette) -> Text:
        summary, loader, marks = self._summary, self._loader, Text()
        if not loader.caught_up:
            done = round(_PROGRESS * (loader.progress or 0))
            marks.append("  reading ", palette.muted)
            if loader.progress is not None:
                marks += Text.assemble(("━" * done, palette.accent), ("┄" * (_PROGRESS - done), palette.faint))
                marks.append(f" {loader.progress:.0%}")
        elif loader.follow:
            marks.append("  ● live", palette.read)
        if summary and loader.caught_up:
            words = [word for name, word in _MARKS.items() if name in summary.notes]
            words += ["filtered"] * bool(summary.analysis.whole)
            words += [f"{len(summary.analysis.skipped):,} skipped"] * bool(summary.analysis.skipped)
            marks.append(f"  {' · '.join(words)}" if words else "", palette.written)
        title = Text(summary.title if summary else "")
        title.truncate(max(width - marks.cell_len - 12, 8), overflow="ellipsis")
        return fit(Text.assemble(("cachescope", f"bold {palette.accent}"), "  " if title else "", title, marks), width)

    def _totals(self, palette: Palette) -> Iterator[tuple[str, Text]]:
        """The most important first."""
        if not (self._summary and (sums := self._summary.totals).requests):
            return

        def loss(amount: float | None, kind: str) -> Text:
            return Text(usd(amount), f"bold {palette.tone(kind)[1]}" if amount else "bold")

        yield "requests", Text(f"{sums.requests:,}", "bold")
        yield "hit", Text(UNKNOWN if sums.hit_rate is None else percent(sums.hit_rate), "bold")
        if sums.cost_usd is not None:
            yield "spent", Text(usd(sums.cost_usd) + "+" * bool(sums.unpriced_requests), "bold")
            yield "avoidable", loss(sums.avoidable_usd, "defect")
        elif sums.usage.input:
            yield "spent", Text("unknown", "bold")
            yield "lost", Text(f"{tokens(sums.lost_tokens)} tokens", "bold")
        if sums.predicted_waste_usd:
            yield "predicted waste", Text.assemble("~", loss(sums.predicted_waste_usd, "defect"))
        for kind, label in (("trade-off", "trade-offs"), ("provider", "unexplained")):
            if sums.wasted_usd[kind]:
                yield label, loss(sums.wasted_usd[kind], kind)
        if sums.saved_usd is not None:
            yield "caching saved" if sums.saved_usd >= 0 else "overpaid", Text(usd(abs(sums.saved_usd)), "bold")


def expiries(latest: Sequence[Verdict], width: int, palette: Palette) -> list[Text]:
    """A countdown for each recent conversation."""
    clocks = [Text.assemble(f"conv {verdict.conversation} ", countdown(verdict, palette)) for verdict in latest]
    return [_as_many_as_fit([Text("cache left", palette.muted), *clocks], width)] if clocks else []


def _as_many_as_fit(items: list[Text], width: int) -> Text:
    while items and sum(item.cell_len + 2 for item in items) - 2 > width:
        items = items[:-1]
    return Text("  ").join(items)
