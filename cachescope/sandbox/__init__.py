"""A stand-in for the providers. Its usage is the engine's own prediction, so it is no evidence for the engine."""

SIMULATED = "x-cachescope-simulated"
"""The header that every response from the sandbox carries."""
