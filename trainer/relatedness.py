"""How related some items are to one item, from their facts alone."""

import torch
from torch import Tensor

from runtime.bundle.catalogue import TAGS_PER_ITEM
from trainer.nearness import nearness_between, origin_of

NEARNESS_SHARE = 0.02


def tag_overlap(own: Tensor, others: Tensor, rarities: Tensor) -> Tensor:
    """[N] from [1, T] and [N, T] tags: the shared ones over all of the two's, each weighted by its rarity."""
    own, own_rarities = own.squeeze(0), rarities[own].squeeze(0)
    ones = torch.ones(TAGS_PER_ITEM)
    shared = (rarities * 0).scatter(0, own, own_rarities)[others] @ ones
    return shared / (own_rarities.sum(0) + rarities[others] @ ones - shared + 1e-6)


def with_nearness(scores: Tensor, own: Tensor, others: Tensor) -> Tensor:
    """Being near orders related items, and relates none. The positions are [1, 3] and [N, 3]."""
    return scores * (nearness_between(origin_of(own), others).squeeze(-1) * NEARNESS_SHARE + 1)
