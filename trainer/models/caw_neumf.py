"""CAW-NeuMF (doi:10.18280/mmep.100613): GMF and an MLP, fused, on context-weighted Tucker factors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.config import Config
from trainer.contract import History, Shape, State
from trainer.data.histories import Histories
from trainer.fitting.loop import Loop
from trainer.models.context_weights import ContextWeights
from trainer.models.network import Network, skipping_missing, table
from trainer.models.tucker import decompose

CONTEXT_RANK = 8
HIDDEN = 48


class ContextWeightedNetwork(Network):
    """A query and an item's share are both [GMF factors, share of the MLP's first layer]."""

    width = 16
    share_width = width + HIDDEN
    middle_width = 32

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__(shape, config)
        self.trait_width = shape.dimensions
        self.weights = ContextWeights(shape)
        self.conditions = skipping_missing(table(shape.conditions, CONTEXT_RANK))
        # Equation 7's first layer, split by the part of the concatenation that it reads.
        self.from_user = nn.Linear(self.width, HIDDEN)
        self.from_item = nn.Linear(self.width, HIDDEN, bias=False)
        self.from_context = nn.Parameter(torch.randn(HIDDEN, shape.dimensions * CONTEXT_RANK) * 0.2)
        self.second = nn.Linear(HIDDEN, self.middle_width)
        self.gmf_head = nn.Parameter(torch.ones(self.width))
        self.mlp_head = nn.Linear(self.middle_width, 1)

    def prepare(self, histories: Histories, loop: Loop) -> Tensor:
        weights = histories.for_every_user(self.traits, self.trait_width)
        if self.trait_width:
            self.weights.population = weights[torch.from_numpy(histories.event_counts > 0)].mean(0)
        tucker = decompose(histories, loop, weights, self.width, CONTEXT_RANK)
        self.conditions.load_state_dict(tucker.conditions.state_dict())
        if self.shape.scale:
            self.items.load_state_dict(tucker.items.state_dict())
        return tucker.users.weight.data

    def traits(self, history: History) -> Tensor:
        weights = self.weights.forward(history)
        return weights if self.config.context_weights else torch.ones_like(weights) / self.trait_width

    def user_share(self, vector: Tensor, traits: Tensor | None) -> State:
        share = {"user": torch.cat([vector * self.gmf_head, self.from_user(vector)], -1)}
        return share if traits is None else {**share, "context_weights": traits.unsqueeze(-1)}

    def query(self, user: State, conditions: Tensor) -> Tensor:
        if not self.trait_width:
            return user["user"]
        context = (self.conditions(conditions) * user["context_weights"]).flatten(1)
        return user["user"] + functional.linear(context, functional.pad(self.from_context, (0, 0, self.width, 0)))

    def item_share(self, vector: Tensor) -> Tensor:
        return torch.cat([vector, self.from_item(vector)], -1)

    def middle(self, query: Tensor) -> Tensor:
        hidden = functional.relu(self.second(functional.relu(query.narrow(-1, self.width, HIDDEN))))
        return hidden if self.config.mlp else hidden * 0

    def output(self, query: Tensor, item_share: Tensor) -> Tensor:
        fused: Tensor = self.mlp_head(self.middle(query + item_share)).squeeze(-1)
        if not self.config.gmf:
            return fused
        return fused + (query.narrow(-1, 0, self.width) * item_share.narrow(-1, 0, self.width)).sum(-1)

    def silence(self) -> None:
        self.mlp_head.weight.data.zero_()
        self.gmf_head.data.zero_()

    def activate(self, output: Tensor) -> Tensor:
        return output.sigmoid()


NETWORK = ContextWeightedNetwork
