"""Everything that decides a run's result."""

from typing import Literal

from pydantic import PositiveFloat

from padlab.data.samples import DataSource
from padlab.data.splitting.splits import DEFAULT_SHARES
from padlab.imaging.enhance import Contrast
from padlab.tables.values import Conditions, Names
from padlab.training.settings import TrainingSettings


class RunSettings(TrainingSettings):
    """Saved in run.json."""

    data: DataSource = DataSource()
    hold_out: Conditions = ()
    no_test: bool = False
    from_scratch: bool = False
    shares: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = DEFAULT_SHARES

    enhance: Literal["none", "clahe", "by-group"] = "none"
    group_column: str = "ethnicity"
    group_contrasts: dict[str, Contrast] = {}
    group_thresholds: bool = False

    capture_checks: bool = True

    operating_point: str = "eer"
    by: Names = ()
    require: Names = ()

    @property
    def uses_groups(self) -> bool:
        return self.enhance == "by-group" or self.group_thresholds
