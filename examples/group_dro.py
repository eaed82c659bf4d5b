"""GroupDRO (Sagawa et al., 2020): train for the group that does worst, and not for the average.

    padlab run DATA --model resnet18 --loss examples/group_dro.py:loss --group-column tone --out RUN

The groups are needed only in training. The detector that comes out treats everyone alike.
"""

import torch
from torch import Tensor, nn


class GroupDRO:
    """Each class of each group is a cell, whose share grows while its loss is high."""

    def __init__(self, step: float = 0.05, most_groups: int = 100) -> None:
        self.step, self.log_shares = step, torch.zeros(2 * most_groups)

    def __call__(
        self, logits: Tensor, classes: Tensor, *, groups: Tensor, weights: Tensor
    ) -> Tensor:
        losses = nn.functional.cross_entropy(logits, classes, reduction="none")
        cells, members = (2 * groups + classes).unique(return_inverse=True)
        weighted = nn.functional.one_hot(members).T * weights
        means = weighted @ losses / weighted.sum(dim=1)
        if not logits.requires_grad:
            return means.mean()  # On dev, which chooses the epoch, all cells count alike.
        self.log_shares = self.log_shares.to(logits.device)
        self.log_shares[cells] += self.step * (means - means.mean()).detach()
        return self.log_shares[cells].softmax(dim=0) @ means


loss = GroupDRO()
