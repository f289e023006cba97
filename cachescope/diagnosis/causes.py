"""The causes of a miss. docs/causes.md has a section on each."""

from typing import Literal

CauseKind = Literal["defect", "trade-off", "provider"]

KINDS: dict[str, CauseKind] = {
    "volatile-value": "defect",
    "whitespace": "defect",
    "key-order": "defect",
    "tools-reordered": "defect",
    "tools-changed": "defect",
    "system-edited": "defect",
    "thinking-dropped": "defect",
    "history-trimmed": "trade-off",
    "history-edited": "defect",
    "compaction": "trade-off",
    "no-breakpoint": "defect",
    "misplaced-breakpoint": "defect",
    "lookback": "defect",
    "below-minimum": "trade-off",
    "expired": "trade-off",
    "concurrent": "trade-off",
    "model-changed": "trade-off",
    "setting-changed": "trade-off",
    "scope-changed": "trade-off",
    "unexplained": "provider",
}

WARNING_KINDS: dict[str, CauseKind] = {"too-many-markers": "defect", "ttl-order": "defect", "likely-volatile": "defect"}
