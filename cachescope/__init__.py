"""Why an LLM prompt cache missed, what it cost and what to change."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cachescope.capture.recorder import record
    from cachescope.diagnosis.findings import Finding
    from cachescope.diagnosis.verdict import Verdict
    from cachescope.engine.analysis import Analysis
    from cachescope.engine.config import load_config
    from cachescope.engine.timeline import analyze
    from cachescope.model.exchange import LogError

__all__ = ["Analysis", "Finding", "LogError", "Verdict", "analyze", "load_config", "record"]

# Loaded on first use, so that `cachescope --help` starts at once.
_HOMES = {
    "Analysis": "engine.analysis",
    "Finding": "diagnosis.findings",
    "LogError": "model.exchange",
    "Verdict": "diagnosis.verdict",
    "analyze": "engine.timeline",
    "load_config": "engine.config",
    "record": "capture.recorder",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cachescope' has no attribute {name!r}")
        return getattr(import_module(f"cachescope.{_HOMES[name]}"), name)
