"""The tag terms of the default recipe. The user's verdicts are read from the listed items' part of the state."""

import torch
from torch import Tensor

from trainer.contract import ItemTables, State
from trainer.recipes.default.evidence import LIKES_FIGURE, MET_FIGURE
from trainer.recipes.tag_terms import tag_balances, tag_terms


def terms_of_rows(state: State, tables: ItemTables, rows: Tensor) -> Tensor:
    """[B, N] for catalogue rows, taken as not met."""
    return tag_terms(_balances(state, tables), tables.facts._replace(strangers=None).tags_of(rows, rows), 0.0)


def terms_of_candidates(state: State, tables: ItemTables, items: Tensor, rows: Tensor, blank: Tensor) -> Tensor:
    """[B, L + N] for the listed items and N others. `blank` is [B, N] zeros. Only a stranger rises with a liked tag."""
    terms = tag_terms(_balances(state, tables), tables.facts.tags_of(items, rows), (items > rows).float())
    return terms * (1 - torch.cat([_listed_figure(state, MET_FIGURE), blank], -1))


def _listed_figure(state: State, figure: int) -> Tensor:
    """[B, L]"""
    values = state["figures"].select(-1, figure)
    return values if values.dim() == 2 else values.unsqueeze(0)


def _balances(state: State, tables: ItemTables) -> Tensor:
    facts, rows = tables.facts, torch.minimum(state["listed"], torch.tensor(tables.unknown))
    assert facts.tags
    verdicts = torch.where(state["offsets"] < 0, -1.0, (_listed_figure(state, LIKES_FIGURE) > 0).float())
    return tag_balances(verdicts, facts.tags_of(state["listed"], rows), facts.tags.rarities)
