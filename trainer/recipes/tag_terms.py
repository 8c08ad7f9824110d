"""What a user's verdicts say of the items that share their tags. No log has enough dislikes to teach it."""

import torch
from torch import Tensor

from runtime.bundle.catalogue import TAGS_PER_ITEM
from trainer.contract import Facts
from trainer.rows import for_each

MOST_VERDICTS = 3  # a tag's balance of likes and dislikes counts up to this


def tags_matter(demotions: Tensor, facts: Facts) -> Tensor:
    """[B] false where `tag_terms` is certain to be 0, as it is for most users."""
    lowest = demotions.amin(-1)
    return lowest < (facts.strangers.tags.select(-1, 0).amax(0).float() if facts.strangers else 0)


def tag_balances(verdicts: Tensor, tags: Tensor, rarities: Tensor) -> Tensor:
    """[B, tags] from the items' [B, C, T] tags. A verdict is 1 for a liked item, -1 for a disliked one, and else 0."""
    votes = verdicts.unsqueeze(-1) * (tags > torch.tensor(0)).float()
    return for_each(verdicts, rarities * 0).scatter_add(-1, tags.flatten(1), votes.flatten(1))


def tag_terms(balances: Tensor, tags: Tensor, rises: Tensor | float) -> Tensor:
    """[B, C] for items that the user has not met. Each sinks with its most disliked tag.

    One that `rises`, since nothing else is known of it, also does so with its most liked tag.
    """
    of_items = torch.unflatten(balances.gather(-1, tags.flatten(1)), 1, (-1, TAGS_PER_ITEM))
    sinking = of_items.amin(-1).clamp(min=-MOST_VERDICTS, max=0).square()
    return of_items.amax(-1).clamp(min=0, max=MOST_VERDICTS) * rises - sinking
