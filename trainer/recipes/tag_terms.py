"""What a user's verdicts say of the items that share their tags. No log has enough dislikes to teach it."""

import torch
from torch import Tensor

from trainer.contract import ItemTables
from trainer.rows import for_each

MOST_VERDICTS = 3  # a tag's balance of likes and dislikes counts up to this


def tags_count(demotions: Tensor, tables: ItemTables) -> Tensor:
    """[B] false where `tag_terms` is certain to be 0, as it is for most users."""
    lowest = demotions.amin(-1)
    return lowest < (tables.strangers.tags.select(-1, 0).amax(0).float() if tables.strangers else 0)


def tag_terms(verdicts: Tensor, met: Tensor, tables: ItemTables, items: Tensor, rows: Tensor) -> Tensor:
    """[B, C], like all four arguments. A verdict is 1 for a liked item, -1 for a disliked one, and else 0.

    An item that the user has not met sinks with its most disliked tag. A stranger also rises with its most liked one.
    """
    assert tables.tags
    tags = tables.tags_of(items, rows)
    votes = verdicts.unsqueeze(-1) * (tags > torch.tensor(0)).float()
    balances = for_each(met, met.new_zeros(tables.tags.count)).scatter_add(-1, tags.flatten(1), votes.flatten(1))
    of_items = balances.gather(-1, tags.flatten(1)).reshape_as(votes)
    sinking = of_items.amin(-1).clamp(min=-MOST_VERDICTS, max=0).square()
    rising = of_items.amax(-1).clamp(min=0, max=MOST_VERDICTS) * (items > rows).float()
    return (rising - sinking) * (1 - met)
