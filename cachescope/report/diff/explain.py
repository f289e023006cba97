"""The verdict on one request in words: what happened, what it cost and what to change."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.text import Text

from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.model.display import clip, percent, plural, usd, visible
from cachescope.report.diff.comparison import Comparison
from cachescope.report.diff.lines import fit, hanging, spread
from cachescope.report.diff.side import shown_usage
from cachescope.report.palette import Palette

_LABEL = 6
_BEFORE_THE_TEXT = ("unexplained", "concurrent")
"""Where the panes would seem to blame a difference that cost nothing."""


@dataclass
class Explanation:
    """Its strings may quote the log."""

    tone: str
    """A kind of cause, `warning`, `hit` or `quiet`."""
    headline: str
    tags: list[str] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    loss: str = ""

    def lines(self, width: int, palette: Palette, *, ruled: bool = False) -> list[Text]:
        """With `ruled`, the headline doubles as a rule across the screen."""
        sign, colour = palette.tone(self.tone)
        headline = Text.assemble((f"{sign} ", colour), (visible(self.headline), "bold"))
        tags = [Text(visible(tag), palette.muted) for tag in self.tags] + [Text(self.loss, colour)] * bool(self.loss)
        while tags and headline.cell_len + sum(tag.cell_len + 3 for tag in tags) > width:
            tags.pop(0)
        right = Text(" · ", palette.muted).join(tags)
        if ruled:
            headline.append(" " + "─" * (width - headline.cell_len - right.cell_len - 1 - bool(tags)), palette.faint)
        lines = [spread(headline, right, width) if tags else fit(headline, width)]
        for label, words in self.facts:
            named = Text(f"  {label:<{_LABEL}}", f"bold {palette.read}" if label == "Fix" else palette.muted)
            lines += hanging(named, Text(visible(clip(words, 600))), width)
        return lines

    def plain(self, verdict: Verdict) -> str:
        """For the clipboard."""
        lines = [self.headline, *(f"{label}: {words}" for label, words in self.facts)]
        return "\n".join(
            map(visible, [*lines, " · ".join([verdict.exchange.place, *self.tags, self.loss]).rstrip(" ·")])
        )


def explain(verdict: Verdict, fault: Fault | None = None) -> Explanation:
    """`fault` leads where it is given: a warning, or a fault that lies behind the cause."""
    fault = fault or verdict.fault
    explanation = _of_fault(verdict, fault) if fault else _of_no_fault(verdict)
    explanation.facts += _notes(verdict)
    if verdict.exchange.caller and not fault:
        explanation.tags.append(clip(verdict.exchange.caller, 80))
    if verdict.exchange.simulated:
        explanation.tags.insert(0, "simulated")
    if verdict.evidence != "observed" and not verdict.failed:
        explanation.tags.append(verdict.evidence)
    return explanation


def explain_pair(comparison: Comparison | None, old: Verdict, new: Verdict) -> Explanation:
    """Two requests that the engine did not compare, so there is no cause to give."""
    facts = [("Text", _in_brief(comparison) if comparison and comparison.two_sided else "There is none to compare.")]
    if new.fault and new.baseline:
        facts.append(("Note", f"Against its own baseline, #{new.baseline.number}: {new.fault.summary}."))
    return Explanation("quiet", f"#{new.number} compared with #{old.number}", facts=facts)


def _in_brief(comparison: Comparison) -> str:
    old, new = comparison.sides
    if first := comparison.first:
        side = comparison.sides[first.side]
        where = f"{side.parts[first.pair].path}, token ~{side.token_at(first.pair, first.offset):,}"
        return f"They first differ at {where}. {plural(len(comparison.differences), 'difference')} in all."
    if len(new.parts) > len(old.parts):
        return f"It repeats the whole prompt, and adds {new.tokens(len(old.parts), len(new.parts))} tokens."
    return "The prompts are identical."


def _of_fault(verdict: Verdict, fault: Fault) -> Explanation:
    where = ", ".join(filter(None, [fault.path, f"token ~{fault.token:,}" if fault.token else None]))
    why = f"{fault.detail}{f', at {where}' if where and where not in fault.detail and fault.token != 0 else ''}."
    charged = fault is verdict.fault
    if charged and fault.cause in _BEFORE_THE_TEXT and verdict.divergence and len(verdict.faults) == 1:
        why += " The later change of text is not why."
    if verdict.exchange.caller:
        why += f" Called from {clip(verdict.exchange.caller, 120)}."
    facts = [("Why", why), ("Fix", fault.fix)]
    if fault not in verdict.faults:
        return Explanation("warning", fault.summary, [fault.cause, "no loss seen"], facts)
    if not charged:
        facts.append(("Note", f"Hidden behind another fault, which bears the loss: {verdict.faults[0].summary}."))
    elif behind := verdict.faults[1:]:
        named = "; ".join(each.summary + (f" ({each.path})" if each.path else "") for each in behind)
        facts.append(("Also", f"With this mended it would still miss: {named}."))
    tone = fault.kind if verdict.lost_tokens else "quiet"
    return Explanation(
        tone,
        fault.summary,
        [fault.cause, *[fault.kind] * (fault.kind != "defect")],
        facts,
        _loss(verdict) if charged else "",
    )


def _loss(verdict: Verdict) -> str:
    about = "~" if verdict.evidence == "predicted" else ""
    price = f", {about}{usd(verdict.wasted_usd)}" if verdict.wasted_usd else ""
    return f"lost {about}{verdict.lost_tokens:,} tokens{price}" if verdict.lost_tokens else ""


def _of_no_fault(verdict: Verdict) -> Explanation:
    usage, baseline = shown_usage(verdict), verdict.baseline
    if verdict.failed:
        return Explanation(
            "warning", "The call failed, and cached nothing", facts=[("Error", verdict.digest.outcome.error or "")]
        )
    if usage is None or not usage.cache_known:
        return Explanation("quiet", "The response has no cache counts")
    if usage.cache_read:
        read = f"{'Read' if verdict.usage else 'Should read'} {usage.cache_read:,} tokens ({percent(usage.hit_rate)})"
        explanation = Explanation("hit", f"{read} from the cache. Nothing was lost")
    elif baseline:
        explanation = Explanation("quiet", "Nothing was read from the cache, and nothing was lost")
    elif verdict.digest.prompt.blocks:
        explanation = Explanation("quiet", "New content: no earlier request in the log shares this prefix")
    else:
        explanation = Explanation("quiet", "The first call of its conversation")
    if baseline and (found := verdict.divergence):
        words = f"It parts from #{baseline.number} at {found.path}, token ~{found.token:,}, at no cost."
        explanation.facts.append(("Text", words))
    elif baseline and verdict.digest.prompt.blocks:
        added = len(verdict.digest.prompt.blocks) - len(baseline.digest.prompt.blocks)
        words = f"It repeats all of #{baseline.number}" + (f", and adds {plural(added, 'block')}." if added else ".")
        explanation.facts.append(("Text", words))
    elif usage.cache_read and not baseline:
        explanation.facts.append(("Note", "The cache was already warm, from a call that this log does not hold."))
    return explanation


def _notes(verdict: Verdict) -> Iterator[tuple[str, str]]:
    digest = verdict.digest
    if digest.outcome.miss_reason:
        yield "Note", f"The provider's own reason: {digest.outcome.miss_reason}."
    if digest.chain_broken:
        yield "Note", "The chain is broken: it continues history that the log lacks, so a change there cannot be seen."
    if verdict.exchange.damage:
        yield "Note", f"The logger {'cut' if verdict.exchange.damage == 'cut' else 're-sorted the keys of'} this body."
