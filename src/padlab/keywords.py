"""Messages name options as the command line spells them. A Python caller reads keywords instead."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

RENAMED = {
    "column": "columns",
    "group_contrast": "group_contrasts",
    "group_threshold": "group_thresholds",
    "model_option": "model_options",
    "skip_check": "skip_checks",
    "range": "value_range",
}
"""The options whose keyword is not just the flag with underscores."""

_SWITCHES = (
    "overwrite",
    "no_test",
    "no_augment",
    "from_scratch",
    "random_weights",
    "refit_head",
    "per_frame",
)
_CHOICES = (
    "row|video|none|auto|fp32|int8|face|finger|attack|bona_fide|clahe|by-group|logits|probabilities"
)
# Quoted text is the user's own, or a whole command.
_FLAG = re.compile(
    r"`[^`]*`|(?<!\w)'[^'\n]*'(?!\w)|(?<![^\s(])--(?P<flag>[a-z][a-z-]*)"
    rf"(?: (?P<choice>{_CHOICES})\b(?![|-])| (?P<name>\w+)=(?P<value>[\w-]+(?:[.,]\w+)*))?"
)
_on_command_line = False


@contextmanager
def command_line() -> Iterator[None]:
    global _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = False


def for_caller(message: str) -> str:
    return message if _on_command_line else _FLAG.sub(_as_keyword, message)


def _as_keyword(found: re.Match[str]) -> str:
    if not found["flag"]:
        return found[0]
    keyword = found["flag"].replace("-", "_")
    keyword = RENAMED.get(keyword, keyword)
    if found["choice"]:
        return f'{keyword}="{found["choice"]}"'
    if found["name"] and keyword == "operating_point":
        return f'{keyword}="{found["name"]}={found["value"]}"'
    if found["name"]:
        return f'{keyword}={{"{found["name"]}": "{found["value"]}"}}'
    return f"{keyword}=True" if keyword in _SWITCHES else keyword
