"""Formats the figures in a study's tables. All have two decimals, so that columns line up."""

from functools import partial

from padlab.metrics import rates
from padlab.report import wording

_DECIMALS = 2

cell = partial(wording.cell, digits=_DECIMALS)
difference_interval = partial(wording.difference_interval, digits=_DECIMALS)
percent = partial(rates.percent, digits=_DECIMALS)
percent_range = partial(rates.percent_range, digits=_DECIMALS)
points = partial(wording.points, digits=_DECIMALS)
