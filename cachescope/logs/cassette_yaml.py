"""A YAML cassette, one interaction at a time, as JSON.

Values are built from the parser's events. A whole-document loader would hold many times the file in memory, overflow
the C stack on deep nesting, and refuse the Python and Ruby tags that cassettes hold.
"""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from cachescope.logs.entries import Entry
from cachescope.logs.storage import MAX_RECORD, TOO_LARGE, Log, Spool
from cachescope.model.body import encode

_PLAIN_TYPES = tuple(f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float"))


def entries(log: Log, stream: io.BufferedReader, spool: Spool) -> Iterator[Entry]:
    """Raises ValueError where the YAML is broken."""
    converted = Log(log.name, log.path, partial(spool.fetch, 0))
    try:
        for number, interaction in enumerate(_Builder(stream).interactions(), 1):
            data = encode(interaction)
            yield Entry(converted, number, spool.append(data), data)
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"the YAML is broken{where}: {error.problem}") from None
    except yaml.YAMLError:
        raise ValueError("the YAML holds bytes that are not UTF-8 text; save the file as UTF-8") from None


class _Builder:
    def __init__(self, stream: io.BufferedReader) -> None:
        self._parser: Any = yaml.CSafeLoader(stream)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        """Of the current interaction, with each alias counted at its full size."""

    def interactions(self) -> Iterator[Any]:
        parser = self._parser
        while event := parser.get_event():
            if isinstance(event, yaml.MappingStartEvent):
                for _ in self._until(yaml.MappingEndEvent):
                    if self._value() in ("interactions", "http_interactions") and parser.check_event(
                        yaml.SequenceStartEvent
                    ):
                        parser.get_event()
                        for _ in self._until(yaml.SequenceEndEvent):
                            self._size = 0
                            yield self._value()
                    else:
                        self._value()

    def _until(self, end: type) -> Iterator[None]:
        while not self._parser.check_event(end):
            yield
        self._parser.get_event()

    def _value(self) -> Any:
        event, before = self._parser.get_event(), self._size
        value: Any
        if isinstance(event, yaml.AliasEvent):
            value, size = self._anchors.get(str(event.anchor), (None, 0))
            self._size += size
        elif isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
            self._size += len(event.value) + 1
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value() for _ in self._until(yaml.SequenceEndEvent)]
        else:
            value = {self._key(): self._value() for _ in self._until(yaml.MappingEndEvent)}
        self._size += 2
        if self._size > MAX_RECORD:
            raise ValueError(TOO_LARGE)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _key(self) -> str:
        event = self._parser.peek_event()
        key = self._value()
        return event.value if isinstance(event, yaml.ScalarEvent) else str(key)

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        if (event.tag or "").endswith("binary"):
            return {"base64_string": event.value}
        tag = self._parser.resolve(yaml.ScalarNode, event.value, event.implicit)
        if tag not in _PLAIN_TYPES:
            return event.value
        return self._parser.yaml_constructors[tag](self._parser, yaml.ScalarNode(tag, event.value))
