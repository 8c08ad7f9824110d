"""The default recipe: a paper's network with history in the user's slot, a ranking output, and memory."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.config import Config
from trainer.contract import History, Items, Model, Shape, State
from trainer.models import build_network
from trainer.recipes.default.item_vectors import LEARNED_WIDTH, ItemVectors
from trainer.recipes.default.memory import Memory, gather_evidence
from trainer.recipes.default.rating_memory import RatingMemory
from trainer.recipes.signals import from_level, signals


class Taste(nn.Module):
    """A user as the weighted sum of their items' vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.weighting = nn.Parameter(torch.zeros(4))

    def item_weights(self, count: Tensor, liked: Tensor, disliked: Tensor, uses: Tensor) -> Tensor:
        """From an item's totals over the user's events. Dislikes start as saying nothing."""
        liked_share, disliked_share = liked / count.clamp(min=1), disliked / count.clamp(min=1)
        features = torch.stack([liked_share - 1, disliked_share, count.clamp(min=1).log(), uses.clamp(min=1).log()], -1)
        return (count > 0).float() * (1 - 0.7 * disliked_share) * (features @ self.weighting).exp()

    def forward(self, weighted_sum: Tensor, total_weight: Tensor, items: Tensor) -> Tensor:
        """The weights only share out a fixed length, or training would grow them to escape the vectors' penalty."""
        return weighted_sum * (items * (items + 1) ** -0.5 / total_weight.clamp(min=1e-6))


class DefaultModel(Model):
    has_memory = True
    rating_bias: Tensor
    rating_trust: Tensor
    sharpness: Tensor

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__()
        self.shape = shape
        self.network = build_network(shape, config)
        self.items = ItemVectors(shape)
        self.taste = Taste()
        self.user_slot = nn.Linear(LEARNED_WIDTH, self.network.width)
        self.ranking_head = nn.Parameter(torch.randn(self.network.middle_width, LEARNED_WIDTH) * 0.05)
        self.memory = Memory(shape)
        self.rating_memory = RatingMemory(shape)
        self.register_buffer("sharpness", torch.ones(1))  # scales all new items' scores, to make them log odds
        self.register_buffer("rating_bias", torch.zeros(shape.items if shape.scale else 0))
        self.register_buffer("rating_trust", torch.ones(1))  # in the network's correction to the rating memory

    def ranking_items(self, tags: list[list[int]]) -> Items:
        trained = self.items.forward(torch.arange(self.shape.items))
        added = len(tags) - self.shape.items
        items = Items(functional.pad(trained.vector, (0, 0, 0, added)), functional.pad(trained.bias, (0, added)))
        if self.shape.tags:
            flat = torch.tensor([tag for some in tags for tag in some], dtype=torch.int64)
            items = self.items.tagged(items, flat, torch.tensor([len(some) for some in tags]))
        return self.sharpened(items)

    def sharpened(self, items: Items) -> Items:
        """The query carries the vectors' share of the sharpness."""
        return Items(items.vector, items.bias * self.sharpness)

    def rating_items(self, count: int) -> Items | None:
        if self.shape.scale is None:
            return None
        added = count - self.shape.items
        vectors = functional.pad(self.network.items.weight, (0, 0, 0, added))
        return Items(self.network.item_share(vectors), functional.pad(self.rating_bias, (0, added)))

    def user_vector(self, taste: Tensor) -> Tensor:
        vector: Tensor = self.user_slot(taste.narrow(-1, 0, LEARNED_WIDTH))
        return vector

    def user_state(self, taste: Tensor, traits: Tensor | None) -> State:
        return {
            "taste": taste * (self.items.tasted() * self.sharpness),
            **self.network.user_share(self.user_vector(taste), traits),
        }

    def fold(self, history: History, own: Items, user_row: Tensor) -> State:
        event = signals(history.ratings, history.uses, self.shape.scale)
        totals = (history.per_item(values) for values in (event.present, event.liked, event.disliked, event.uses))
        weights = self.taste.item_weights(*totals)
        summed = (weights.unsqueeze(1) @ own.vector).squeeze(1)
        taste = self.taste(summed, weights.sum(-1, keepdim=True), (weights > 0).float().sum(-1, keepdim=True))
        return self.user_state(taste, self.network.traits(history) if self.network.trait_width else None)

    def query(self, state: State, conditions: Tensor) -> Tensor:
        middle = self.network.middle(self.network.query(state, conditions))
        start = state["taste"]
        if self.items.lifted.shape[1]:
            start = start + (self.items.condition_vectors() * self.sharpness)[conditions].sum(1)
        return torch.addmm(start, middle, self.items.widened(self.ranking_head * self.sharpness))

    def score(self, query: Tensor, items: Items) -> Tensor:
        if items.vector.dim() == 3:
            return (items.vector @ query.unsqueeze(-1)).squeeze(-1) + items.bias
        return functional.linear(query, items.vector, items.bias)

    def fold_memory(self, history: History, own: Items, state: State) -> State:
        memory, trust = self.memory.fold(gather_evidence(history, own, state["taste"], self.shape)), self.memory.trust()
        return memory | {
            "own_vectors": own.vector.squeeze(0) * trust,
            "standing": memory["standing"] + own.bias * trust,
        }

    def remember(self, memory: State, conditions: Tensor, query: Tensor) -> Tensor:
        remembered = memory["standing"] + self.memory.situated(memory, conditions)
        return self.score(query, Items(memory["own_vectors"], remembered))

    def correction(self, network_query: Tensor, item_share: Tensor) -> Tensor:
        """The network's rating output, as a correction in levels."""
        return 2 * self.network.activate(self.network.output(network_query, item_share)) - 1

    def rate(
        self, state: State, history: History, own: Items, conditions: Tensor, rows: Tensor, items: Items
    ) -> Tensor:
        assert self.shape.scale
        estimate = self.rating_memory.forward(history, own.bias, conditions, rows.unsqueeze(0), items.bias.unsqueeze(0))
        correction = self.correction(self.network.query(state, conditions), items.vector)
        level = estimate.general + estimate.own + estimate.doubt * self.rating_trust * correction
        return from_level(level.squeeze(0), self.shape.scale)
