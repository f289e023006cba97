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
_DEEPSEEK_PEAKS_BEGAN, _DEEPSEEK_PEAK_HOURS = date(2026, 8, 17), (1, 2, 3, 6, 7, 8, 9)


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


def listed_name(name: str) -> str:
    """Mythos 5 and 5.1 cost what Fable does."""
    return re.sub(r"mythos(?=-5(?![.-][2-9]))", "fable", name)


def listed_time(route: Route, seller: str, time: datetime) -> tuple[datetime, float]:
    """The time to ask the list about, where it would get the true time wrong, and what to multiply its answer by."""
    if seller == "deepseek" and re.match(r"deepseek-(flash|v[4-9])", route.model):
        return time.replace(hour=12), 2.0 if _is_deepseek_peak(time) else 1.0
    if route.provider == "vertex" and route.model.startswith("gemini-2.5"):  # only the Gemini API reroutes these
        return min(time, _GEMINI_REROUTED - timedelta(days=1)), 1.0
    return time, 1.0


def _is_deepseek_peak(time: datetime) -> bool:
    """In these hours the date in Beijing is the date in UTC."""
    if time.hour not in _DEEPSEEK_PEAK_HOURS or time.weekday() >= 5 or time.date() < _DEEPSEEK_PEAKS_BEGAN:
        return False
    from holidays import country_holidays

    return time.date() not in country_holidays("CN")


def storage(model: str, time: datetime) -> float | None:
    name = next((name for name in _GEMINI_STORAGE if model.startswith(name) and "lite" not in model), None)
    if name == "gemini-3.8-flash" and time.year < 2027:
        return 0.5
    return _GEMINI_STORAGE[name] if name else None
