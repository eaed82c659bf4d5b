"""The classical baseline: multi-scale LBP histograms with a linear classifier."""

from padlab.models.model import Model, Recipe
from padlab.runtime.imaging.crops import View
from padlab.runtime.imaging.lbp import Lbp
from padlab.runtime.imaging.preparation import Preparation
from padlab.runtime.modalities import Modality


def _preparation(modality: Modality) -> Preparation:
    # The crop has no surroundings, since the method judges the texture of the skin, cell by cell.
    return Preparation(views=(View(scale=1.0, size=224),), lbp=Lbp())


MODELS = (
    Model(
        name="lbp",
        summary="3,456 uniform LBP features, SGD classifier",
        licence="no pretrained weights",
        trainer="lbp",
        preparation=_preparation,
        build=None,
        recipe=Recipe(epochs=20, learning_rate=1e-4, weight_decay=0.05),
    ),
)
