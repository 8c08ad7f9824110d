"""The closed-form block that says how much likelier each condition makes each item.

The network learns this only from a large log: on a small one its penalties leave the context with no effect.
"""

import numpy as np
import torch
from scipy.sparse import coo_matrix
from torch import Tensor

from trainer.recipes.default.fit.discovery import Discovery

RANK = 12
PRIOR = 3.0  # pseudo-counts that pull a lift towards 1
NOISE = 1.5  # a count within this many variances of the expected one says nothing
OVERLAP_RIDGE = 0.3
MAX_CELLS, MAX_CONDITIONS = 2**24, 2_048  # the table is dense, and a log past these has the data to do without it


def context_lift(discovery: Discovery) -> tuple[Tensor, Tensor]:
    """[items, rank] and [conditions, rank], whose product is a log lift."""
    log, shape = discovery.histories.log, discovery.model.shape
    if not shape.dimensions or shape.conditions > MAX_CONDITIONS or shape.conditions * shape.items > MAX_CELLS:
        return torch.zeros(shape.items, 0), torch.zeros(shape.conditions, 0)
    weight = discovery.event_weight * discovery.merit * discovery.visible[discovery.histories.event_pair]
    events, _ = np.nonzero(log.conditions)
    under = coo_matrix(
        (np.ones(len(events)), (events, log.conditions[log.conditions > 0])), (len(log), shape.conditions)
    )
    weighted = under.multiply(weight[:, None]).T.tocsr()
    of_item = coo_matrix((np.ones(len(log)), (np.arange(len(log)), log.item)), (len(log), shape.items))
    counts, together = (torch.from_numpy((weighted @ each).toarray()) for each in (of_item, under))

    totals = counts.sum(1, keepdim=True)

    def per_dimension(values: Tensor) -> Tensor:
        """Each row becomes the sum of its dimension's rows."""
        return torch.cat([part.sum(0).expand_as(part) for part in values.split([1, *shape.label_counts])])

    shares = totals / (per_dimension(totals) + 1e-9)
    expected = shares * per_dimension(counts)  # if the item did not depend on the condition
    lift = ((counts + PRIOR) / (expected + PRIOR)).log()
    lift *= (1 - NOISE * (expected + 0.5) / (counts - expected).square().clamp(min=1e-9)).clamp(min=0)

    # Conditions that go together, as a city does with its country, share their lift instead of each adding it.
    own = totals[:, 0] + 1e-6
    overlap = together - totals @ totals.T / max(weight.sum(), 1e-9) + OVERLAP_RIDGE * own.diag()
    lift = (1 + OVERLAP_RIDGE) * torch.linalg.solve(overlap, own[:, None] * (lift - per_dimension(shares * lift)))
    # Over all of a dimension's labels an item stays as likely as it was.
    lift = torch.where(totals > 0, lift - per_dimension(shares * lift.exp()).clamp(min=1e-9).log(), 0)

    # The truncation keeps what common conditions say about common items.
    importance = totals**0.25 * lift * (counts.sum(0) + 1) ** 0.25
    strengths, axes = torch.linalg.eigh(importance @ importance.T)
    axes = axes[:, strengths > 1e-9 * strengths[-1]][:, -RANK:]
    items = (totals**0.25 * lift).T @ axes
    conditions = torch.where(totals > 0, axes / totals**0.25, 0)
    largest = items.abs().amax(0).clamp(min=1e-9)  # so that the block shares int8 levels fairly with the others
    return (items / largest).float(), (conditions * largest).float()
