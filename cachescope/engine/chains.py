"""Requests that send only what is new, made whole from the exchanges that they continue."""

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest as hash64

from cachescope import apis
from cachescope.engine.layout import lay_out
from cachescope.engine.pieces import Pieces
from cachescope.engine.texts import reply_slices
from cachescope.model.body import MISSHAPEN
from cachescope.model.digest import Digest
from cachescope.model.exchange import LogError
from cachescope.model.prompt import ABSENT, Block, Piece, Run


class Chains:
    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self._stored: dict[str, Digest] = {}

    def copy(self) -> "Chains":
        twin = Chains(self._pieces)
        twin._stored = self._stored.copy()
        return twin

    def add(self, request: Digest) -> None:
        if request.prompt.blocks:
            for name in (request.outcome.id, request.options.thread):
                if name:
                    self._stored[name] = request

    def link(self, request: Digest) -> Digest:
        options = request.options
        if not options.parent:
            return request
        parent, head_fields = self._stored.get(options.parent), apis.SHAPES[request.api].HEAD
        head = [run for run in request.prompt.runs if run.field in head_fields]
        history = [run for run in request.prompt.runs if run.field not in head_fields]
        earlier = self._inherited(parent) if parent else None
        if earlier is None:
            past = [_absent(options.parent)]
        else:
            past = [run for run in earlier if run.field not in head_fields]
            if options.inherits_head:
                head = [run for run in earlier if run.field in head_fields]
        prompt = lay_out((*head, *past, *history), request.route.rules, options)
        if not request.route.rules.implicit:  # Claude keeps earlier calls' markers only on the tools and system prompt
            own = len(prompt.blocks) - sum(len(piece.blocks) for run in history for piece in run.pieces)
            prompt.breakpoints = tuple(
                p for p in prompt.breakpoints if not prompt.head < p.position <= own or p.origin != "explicit"
            )
        opens_thread = options.parent == options.thread
        return replace(request, prompt=prompt, chain_broken=earlier is None and not opens_thread)

    def _inherited(self, parent: Digest) -> list[Run] | None:
        shape = apis.SHAPES[parent.api]
        try:
            reply = self._pieces.run(shape, shape.HISTORY[0], reply_slices(shape, parent.exchange))
        except (LogError, ValueError, *MISSHAPEN):
            return None
        runs = (*parent.prompt.runs, replace(reply, reply=True))
        return [run if run.origin else replace(run, origin=parent.exchange) for run in runs]


def _absent(name: str) -> Run:
    key = hash64(name.encode()) >> 4
    text = f"[held by the provider as {name[:60]}; not in this log]"
    block = Block(key, len(text), "user", "absent", "", "", None, text, (), True)
    return Run(ABSENT, False, (Piece(key, (block,)),))
