"""The installed version of padlab."""

from functools import cache
from importlib.metadata import version


@cache
def padlab_version() -> str:
    return version("padlab")
