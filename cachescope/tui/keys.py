"""The main screen's keys, listed once for the bindings, the help and the command palette."""

from typing import NamedTuple


class Key(NamedTuple):
    keys: str
    """As Textual names them."""
    shown: str
    action: str
    """Empty where a widget handles the key itself."""
    words: str


KEYS = {
    "Move": [
        Key("", "↑ ↓  j k", "", "Up and down; also PgUp, PgDn, g, G"),
        Key("", "← →  1-4", "", "Findings, requests, totals or notes"),
        Key("", "tab", "", "Between the list and the prompts"),
        Key("", "enter", "", "List a row's requests; open a fold"),
        Key("m", "m", "miss(1)", "Next miss"),
        Key("M", "M", "miss(-1)", "Previous miss"),
        Key("right_square_bracket", "]", "step(1)", "Next request"),
        Key("left_square_bracket", "[", "step(-1)", "Previous request"),
        Key("b", "b", "baseline", "Go to the baseline"),
        Key("F", "F", "follow", "Follow new requests in a live tail"),
    ],
    "Lists": [
        Key("f", "f", "filter", "Filter the requests"),
        Key("s", "s", "order", "Sort requests, or regroup totals"),
        Key("S", "S", "reverse", "Reverse the order"),
        Key("x", "x", "pin", "Pin a request to compare others with"),
        Key("escape", "esc", "back", "Clear the search, pin or filter"),
    ],
    "Prompts": [
        Key("n", "n", "prompts('next(1)')", "Next difference or match"),
        Key("N", "N", "prompts('next(-1)')", "Previous difference or match"),
        Key("slash", "/", "search", "Search both prompts"),
        Key("t", "t", "prompts('tokens')", "Show token boundaries"),
        Key("z", "z", "prompts('fold')", "Unfold or fold everything"),
        Key("c", "c", "costs", "Show or hide the cost panels"),
        Key("v", "v", "raw('Request')", "View the raw request"),
        Key("V", "V", "raw('Reply')", "View the reply"),
        Key("y", "y", "copy", "Copy the verdict, or the block"),
        Key("o", "o", "zoom", "Give this part the whole screen"),
    ],
    "Act": [
        Key("r", "r", "replay(False)", "Replay this request"),
        Key("e", "e", "replay(True)", "Edit this request and replay it"),
        Key("p", "p", "plan", "Plan markers and lifetimes"),
        Key("", "d", "", "Dark or light"),
        Key("", "ctrl+p", "", "Command palette"),
        Key("question_mark", "?", "help", "Help"),
        Key("q", "q", "app.quit", "Quit"),
    ],
}
ACTIONS = [key for keys in KEYS.values() for key in keys if key.action]
