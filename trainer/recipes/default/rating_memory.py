"""What a user's own ratings say about their next one: shrunken means, overall, per condition and per item.

Every weight on a rating is positive, so a high rating of an item raises its estimate in that context.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.contract import History, Shape
from trainer.recipes.signals import signals

HIDDEN = 12
TRAITS = 5
GATES = 7
PRIORS = (
    2.0,
    0.5,
    3.0,
    3.0,
    1.0,
)  # to start from, in ratings: for the user, an item, a condition, a situation, an item in one


class Estimate(NamedTuple):
    """[B, N], in levels (-1 to 1)."""

    general: Tensor  # without the user's ratings of the item itself
    own: Tensor  # what those add
    doubt: Tensor  # 1 for an item that the user has not rated, falling to 0


def _mean(values: Tensor, weight: Tensor, prior: Tensor | float) -> Tensor:
    return (values * weight).sum(-1, keepdim=True) / (weight.sum(-1, keepdim=True) + prior)


class RatingMemory(nn.Module):
    """B is the number of queries and N the number of items that each asks about."""

    mean: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("mean", torch.zeros(1))
        self.condition_bias = nn.Parameter(torch.zeros(shape.conditions))
        self.shrinkage = nn.Parameter(torch.zeros(len(PRIORS)))
        self.sharpness = nn.Parameter(torch.zeros(3, shape.dimensions))
        self.common_sharpness = nn.Parameter(torch.zeros(3, 1))
        self.hidden = nn.Linear(TRAITS, HIDDEN)
        self.output = nn.Parameter(torch.zeros(GATES, HIDDEN))
        self.gates = nn.Parameter(torch.zeros(GATES))

    def forward(self, history: History, own_bias: Tensor, conditions: Tensor, rows: Tensor, bias: Tensor) -> Estimate:
        """`own_bias` [B, M] and `bias` [B, N] are the item biases of `history.items` and of `rows`."""
        event = signals(history.ratings, history.uses, self.shape.scale)
        user_prior, item_prior, condition_prior, situation_prior, both_prior = (
            2 * self.shrinkage
        ).exp() * self.mean.new_tensor(PRIORS)
        count = history.per_item(event.rated)

        def spread(per_item: Tensor) -> Tensor:
            return event.rated * per_item.gather(-1, history.slots)

        # Many ratings of one item say little more about the user than one does.
        share = spread(1 / count.clamp(min=1))
        gates = self._gates(event.level, event.rated, share, spread(history.per_item(event.level * share)))
        of_items, of_crowd, of_conditions, of_situation, user_doubt, item_doubt, both_doubt = (
            gates.narrow(-1, gate, 1) for gate in range(GATES)
        )
        residual = event.level - self.mean - of_items * own_bias.gather(-1, history.slots)
        general, near = self.mean + of_items * bias, event.rated

        def in_context(table: Tensor, gains: Tensor) -> tuple[Tensor, Tensor]:
            """A [B, conditions] table summed over each event's conditions, and over the present ones."""
            of_events = table.gather(-1, history.conditions.flatten(1).long()).reshape_as(history.conditions)
            return event.rated * (gains @ of_events), table.gather(-1, conditions.long()) @ gains.unsqueeze(-1)

        def beyond_items(values: Tensor) -> Tensor:
            return values - spread(history.per_item(values) / (count + item_prior))

        if self.shape.dimensions:
            past, present = in_context(of_crowd * self.condition_bias, self.mean.new_ones(self.shape.dimensions))
            residual, general = residual - past, general + present
        of_user = _mean(residual, share, user_prior * user_doubt)
        residual, general = event.rated * (residual - of_user), general + of_user

        if self.shape.dimensions:
            weights = functional.softplus(3 * (self.sharpness + self.common_sharpness) + 1)
            effects = of_conditions * self._per_condition(history, beyond_items(residual), event.rated, condition_prior)
            past, present = in_context(effects, weights[0] / max(self.shape.dimensions, 2))
            similarity = (weights[1:] @ ((history.conditions == conditions.unsqueeze(-1)).float() - 1)).exp()
            near, alike = (event.rated * similarity.select(1, kernel) for kernel in range(2))
            residual = residual - past
            general = general + present + of_situation * _mean(beyond_items(residual), alike, situation_prior)

        item_prior, both_prior = item_prior * item_doubt, both_prior * both_doubt
        of_item = history.per_item(residual) / (count + item_prior)
        nearby = history.per_item(near) + both_prior
        of_both = (history.per_item(residual * near) + both_prior * of_item) / nearby
        known = 1 - item_prior / (count + item_prior) * both_prior / nearby
        own = (rows.unsqueeze(-1) == history.items.unsqueeze(1)).float() @ torch.stack([of_both, known], -1)
        return Estimate(general, own.select(-1, 0), 1 - own.select(-1, 1))

    def _gates(self, level: Tensor, rated: Tensor, share: Tensor, item_level: Tensor) -> Tensor:
        """[B, GATES] positive factors from how the user rates: one who gives everything 5 follows no item's bias."""
        usual = _mean(level - self.mean, share, 0.5)
        between = _mean((item_level - self.mean - usual).square() - 0.3, share, 0.5) + 0.3
        within = _mean((level - item_level).square() - 0.1, rated - share, 1.0) + 0.1
        items = share.sum(-1, keepdim=True)
        traits = [2 * usual, 4 * usual.square(), *((each + 0.02).log() * 0.5 + 1 for each in (between, within))]
        hidden = self.hidden(torch.cat([*traits, (items + 1).log() * 0.5 - 1], -1)).tanh()
        return functional.linear(hidden, self.output, self.gates).clamp(min=-5, max=5).exp()

    def _per_condition(self, history: History, values: Tensor, rated: Tensor, prior: Tensor) -> Tensor:
        """[B, conditions] the shrunken mean of the events' values under each condition."""
        totals, counts = (history.per_condition(each, self.shape.conditions) for each in (values, rated))
        return totals / (counts + prior)
