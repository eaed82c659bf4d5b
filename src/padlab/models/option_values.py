"""Reading the values of --model-option, which the command line gives as text."""

import ast
from collections.abc import Mapping

from padlab.models.model import ModelOptions
from padlab.models.registry import find_model

_WORDS = {"true": True, "false": False}


def option_values(model: str, typed: Mapping[str, str]) -> ModelOptions:
    """Return the options as the model takes them.

    For a user's network, whatever Python would read as a number, a truth value, None or a list is
    that value, and the rest is text. padlab's own models take text, since `swin=1.10` is a folder.
    """
    if typed and find_model(model).is_user_defined:
        return {name: _value(text) for name, text in typed.items()}
    return typed


def _value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)
