"""Prices that genai-prices lacks, as of 2027-01-02. docs/prices.md has the sources."""

import re
from datetime import UTC, date, datetime, timedelta

from cachescope.model.rules import Route

HOUR_WRITE, TWELVE_HOUR_WRITE, CLAUDE_WRITE = 2.0, 2.5, 1.25

_TIERS = {"batch": 0.5, "flex": 0.5, "background-2h": 0.7, "background-8h": 0.6, "fast": 2.0, "priority": 2.0}
_GEMINI_STORAGE = {
    "gemini-3.8-flash": 1.0,
    "gemini-3-flash": 1.0,
    "gemini-2.5-flash": 1.0,
    "gemini-3.1-pro": 4.5,
    "gemini-2.5-pro": 4.5,
}
_GEMINI_REROUTED = datetime(2026, 12, 1, tzinfo=UTC)
# The holidays that fall on the same dates every year, as (month, day). The lunar ones are not known here.
_CHINESE_HOLIDAYS = {(1, 1), (5, 1), (5, 2), (10, 1), (10, 2), (10, 3)}


def tier_factor(route: Route, tier: str) -> float:
    """For a tier that the list has no price for."""
    return 1.8 if (route.vendor, tier) == ("gemini", "priority") else _TIERS.get(tier, 1.0)


def regional_factor(route: Route, reported: bool) -> float:
    """The uplift for keeping a call in one region. Bedrock's is in the list already."""
    regional_vertex = route.provider == "vertex" and route.host != "aiplatform.googleapis.com"
    uplifted = (
        reported
        or (route.provider == "openai" and route.host.endswith(".api.openai.com"))
        or (regional_vertex and route.vendor == "anthropic" and not re.search(r"claude-3|-4(-[01])?$", route.model))
        or (regional_vertex and ".rep." in route.host and route.model.startswith("gemini-4"))
    )
    return 1.1 if uplifted else 1.0


def listed_time(route: Route, time: datetime) -> datetime:
    """The time to ask the list about, where it would get the true time wrong."""
    if route.vendor == "deepseek":
        beijing = time + timedelta(hours=8)
        if (
            beijing.weekday() >= 5
            or (beijing.month, beijing.day) in _CHINESE_HOLIDAYS
            or time.date() < date(2026, 8, 17)
        ):
            return time.replace(hour=12)
    if route.provider == "vertex" and route.model.startswith("gemini-2.5"):  # only the Gemini API reroutes these
        return min(time, _GEMINI_REROUTED - timedelta(days=1))
    return time


def storage(model: str, time: datetime) -> float | None:
    name = next((name for name in _GEMINI_STORAGE if model.startswith(name) and "lite" not in model), None)
    if name == "gemini-3.8-flash" and time.year < 2027:
        return 0.5
    return _GEMINI_STORAGE[name] if name else None
