from dataclasses import replace
from pathlib import Path

import pytest
from torch import nn

from padlab.models import registry
from padlab.models.backbone import Backbone
from padlab.runs import testing


class StandIn(Backbone):
    """Exports in a second. Its one layer is just large enough for `dq` to quantise."""

    width = 32

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.AvgPool2d(4), nn.Flatten(), nn.Linear(192, self.width))

    def forward(self, images):
        return self.layers(images)


@pytest.fixture(scope="module")
def stand_ins():
    """Every network is tiny, for --set size=32. Gives the runs that any of them started from."""
    started_from = []

    def build(options):
        if "swin" in options.options:
            run = Path(options.options["swin"])
            started_from.append((run, (run / "model/weights.safetensors").is_file()))
        return StandIn()

    real = registry.all_models()
    tiny = {name: replace(m, build=build) if m.build else m for name, m in real.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "all_models", lambda: tiny)
        # A cell's own page takes longer than its training, and the run's tests cover it.
        patch.setattr(testing, "write_audit", lambda *arguments, **options: None)
        yield started_from
