"""The screen on which a miss is reproduced, mended and tried again."""

from cachescope.tui.workbench.confirm import Choices
from cachescope.tui.workbench.screen import WorkbenchScreen

__all__ = ["Choices", "WorkbenchScreen"]
