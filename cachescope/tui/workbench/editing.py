"""The keys that change the draft, or write a file."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal

from textual.screen import Screen

from cachescope.model.body import compact
from cachescope.model.display import clip, duration, plural
from cachescope.replay import edits
from cachescope.replay.bench import Bench, write_new
from cachescope.replay.draft import SIDES, Draft, ReplayError, Side
from cachescope.replay.export import script
from cachescope.tui.compare import Compare
from cachescope.tui.workbench.block import BlockEdit, Spot
from cachescope.tui.workbench.confirm import Choices
from cachescope.tui.workbench.dialogs import Question, when_given
from cachescope.tui.workbench.editor import BlockEditor

Blocks = dict[Side, int]
Answer = Callable[[Bench, str, Sequence[Side]], object]


class Editing(Screen[None]):
    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self.bench: Bench | None = None
        self.choices, self.compare = choices, Compare()
        self._edited: Draft | None = None
        """The last draft that took typing, until it is saved or exported."""
        self._saved_trials = 0

    def do(self, job: Callable[[Bench], object], at: tuple[int, int] | None = None) -> None:
        """Runs a job in a thread. It may return words to show, or something to call back on the screen."""
        raise NotImplementedError

    def show_draft(self) -> None:
        raise NotImplementedError

    def _spot(self) -> Spot | None:
        """Where the cursor is, if the panes show the draft."""
        shown, prompts, block = self.compare.shown, self.compare.prompts, self.compare.block
        if not (self.bench and shown and prompts.painter and block):
            return None
        verdict, side = shown.verdicts[-1 if block[0] else 0], SIDES[block[0]]
        keys = verdict.digest.prompt.keys
        if keys != self.bench.draft.side(side).prompt.keys:
            self.notify("Edits apply to the draft, which the panes show now. Pick the block there.")
            self.show_draft()
            return None
        return Spot(side, block[1], prompts.painter.sheet.mark(prompts.cursor).offset, keys)

    def unsaved(self) -> object:
        """Work that leaving would lose, and that a key press could not bring back."""
        paid = [trial for trial in (self.bench.trials if self.bench else [])[self._saved_trials :] if trial.host]
        return (self._edited, len(paid)) if self._edited or paid else None

    def action_edit(self) -> None:
        if spot := self._spot():
            self.edit_at(spot)

    def edit_at(self, spot: Spot) -> None:
        def prepare(bench: Bench) -> object:
            edit = BlockEdit.of(bench, spot)
            return lambda: self.app.push_screen(BlockEditor(edit), when_given(apply))

        def apply(draft: Draft) -> None:
            self._edited = draft
            self.do(lambda bench: bench.apply(draft))

        self.do(prepare)

    def action_mark(self, both: bool) -> None:
        self._at_cursor(edits.toggle_marker, both)

    def action_move(self, both: bool) -> None:
        self._at_cursor(edits.move_marker, both)

    def _at_cursor(self, change: Callable[[Draft, Blocks], Draft], both: bool) -> None:
        if spot := self._spot():
            at = SIDES.index(spot.side), spot.index
            self.do(lambda bench: bench.apply(change(bench.draft, spot.blocks(bench.draft, both))), at)

    def action_ttl(self) -> None:
        def next_ttl(bench: Bench) -> None:
            request = bench.draft.request
            now, offered = max((point.ttl for point in request.prompt.breakpoints), default=0), request.digest.ttls
            bench.apply(
                edits.set_ttl(bench.draft, min((t for t in offered if t > now), default=min(offered, default=0)))
            )

        self.do(next_ttl)

    def action_history(self, step: Literal["undo", "redo", "revert"]) -> None:
        self.do(lambda bench: getattr(bench, step)())

    def _ask(self, question: Callable[[Bench], Callable[[], Question]], use: Answer) -> None:
        def answered(answer: tuple[str, Sequence[Side]]) -> None:
            if answer[0]:
                self.do(lambda bench: use(bench, *answer))

        def prepare(bench: Bench) -> object:
            dialog = question(bench)
            return lambda: self.app.push_screen(dialog(), when_given(answered))

        self.do(prepare)

    def action_model(self) -> None:
        about = "Each model has its own cache, minimum and prices."
        self._ask(
            lambda bench: partial(Question, "Model", about, bench.draft.request.digest.options.model or "", sided=True),
            lambda bench, model, sides: bench.apply(edits.set_model(bench.draft, model, sides)),
        )

    def action_setting(self) -> None:
        def question(bench: Bench) -> Callable[[], Question]:
            settings = list(edits.settings_of(bench.draft.request).items())[:10]
            now = "\n".join(clip(f"  {name}={compact(value)}", 72) for name, value in settings)
            about = f"NAME=VALUE, such as reasoning.effort=low. No value removes it.\nThe request has:\n{now}"
            return partial(Question, "Setting", about, sided=True)

        self._ask(question, lambda bench, text, sides: bench.apply(edits.set_setting(bench.draft, text, sides)))

    def action_gap(self) -> None:
        def question(bench: Bench) -> Callable[[], Question]:
            logged, gap = bench.verdict.gap, bench.draft.gap
            about = "A time such as 6m can outlast the cache. 0 sends both at once, and ready waits for the entry."
            about += "" if logged is None else f"\nIn the log it was {duration(logged)}."
            return partial(
                Question, "From the baseline to the request", about, "ready" if gap is None else f"{gap:.0f}s"
            )

        self._ask(question, lambda bench, text, _: bench.apply(edits.set_gap(bench.draft, edits.parse_gap(text))))

    def action_save(self) -> None:
        def save(bench: Bench, name: str, _: Sequence[Side]) -> str:
            if bench.trials[-1].draft is not bench.draft:
                bench.run()
            trials = len(bench.trials)
            write_new(_path(name), bench.log())
            self._edited, self._saved_trials = None, trials
            return f"Saved {plural(trials, 'trial')} in {name}."

        about = "An ordinary log, which holds the prompts. No file is written over."
        self._ask(lambda _: partial(Question, "Save the trials", about, _free_name("trials", ".jsonl")), save)

    def action_export(self) -> None:
        def export(bench: Bench, name: str, _: Sequence[Side]) -> str:
            if not name.endswith((".py", ".sh")):
                raise ReplayError("Name a .py file for Python, or a .sh file for curl.")
            write_new(
                _path(name),
                script(bench.draft, "python" if name.endswith(".py") else "curl", self.choices.target).encode(),
            )
            self._edited = None
            return f"Wrote {name}."

        about = "A .py file uses the official SDK, and a .sh file uses curl. Keys come from the environment."
        self._ask(lambda _: partial(Question, "Export the pair", about, _free_name("replay", ".py")), export)


def _path(name: str) -> Path:
    return Path.home() / name[2:] if name.startswith("~/") else Path(name)


def _free_name(stem: str, suffix: str) -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not Path(name).exists())
