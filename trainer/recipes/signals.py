"""What an event says about its item, on a footing that is the same for every rating scale."""

from typing import NamedTuple

import torch
from torch import Tensor

from runtime.personal.events import Scale

THUMBS = Scale(0.0, 1.0, 1e-6)  # on a usage log 0 is a dislike, and anything above is a use


class Signals(NamedTuple):
    """All are 0 for padding."""

    present: Tensor
    rated: Tensor
    level: Tensor  # the rating from -1 to 1; 0 without one
    liked: Tensor
    disliked: Tensor  # below the middle of the scale, and not liked
    uses: Tensor  # of a liked event


def to_level(ratings: Tensor, scale: Scale) -> Tensor:
    return (ratings - (scale.low + scale.high) / 2) / max((scale.high - scale.low) / 2, 1e-6)


def from_level(levels: Tensor, scale: Scale) -> Tensor:
    return levels.clamp(min=-1, max=1) * ((scale.high - scale.low) / 2) + (scale.low + scale.high) / 2


def signals(ratings: Tensor, uses: Tensor, scale: Scale | None) -> Signals:
    present, unrated = (uses > 0).float(), ratings.isnan()
    liked = torch.where(ratings < (scale or THUMBS).liked_from, 0.0, present)
    if scale is None:
        return Signals(present, present * 0, present * 0, liked, present - liked, uses * liked)
    level = present * torch.where(unrated, 0.0, to_level(ratings, scale))
    disliked = (level < 0).float() * (1 - liked)
    return Signals(present, present * (1 - unrated.float()), level, liked, disliked, uses * liked)
