"""The user's own rules, prices, model names and hosts."""

import os
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from platformdirs import user_config_path

from cachescope.cache.rulebook import SELECTORS, RuleBook
from cachescope.model.exchange import LogError
from cachescope.model.rules import Rules
from cachescope.pricing.prices import OwnPrice, PriceList

VARIABLE = "CACHESCOPE_CONFIG"


class Config(Struct, forbid_unknown_fields=True):
    models: dict[str, str] = {}
    hosts: dict[str, str] = {}
    rules: list[dict[str, Any]] = []
    prices: list[OwnPrice] = []

    def rulebook(self) -> RuleBook:
        return RuleBook(self.rules, self.models, self.hosts)

    def price_list(self) -> PriceList:
        return PriceList(self.prices)


def config_path() -> Path | None:
    """The file that CACHESCOPE_CONFIG names, else `cachescope.toml` here or in the user's configuration folder."""
    if named := os.environ.get(VARIABLE):
        return Path(named)
    places = (Path("cachescope.toml"), user_config_path("cachescope") / "cachescope.toml")
    return next((path for path in places if path.is_file()), None)


def load_config(path: str | os.PathLike[str] | None = None) -> Config:
    file = Path(path) if path else config_path()
    if file is None:
        return Config()
    try:
        config = msgspec.convert(tomllib.loads(file.read_text("utf-8-sig")), Config)
        for row in config.rules:
            msgspec.convert([row.get(name, "") for name in SELECTORS], list[str | list[str]])
            msgspec.convert({k: v for k, v in row.items() if k not in SELECTORS}, Rules)
    except OSError as error:
        raise LogError(f"{file}: {(error.strerror or 'cannot be read').lower()}.") from error
    except ValueError as error:
        raise LogError(f"{file}: {error}.") from error
    return config
