"""The interface that a network must offer to a trainer."""

from torch import nn


class Backbone(nn.Module):
    """Maps one batch per view, each N × 3 × H × W RGB from 0 to 1, to N × `width` embeddings.

    Colour conversion and normalisation happen inside it, so they are part of the exported graph.
    """

    width: int
