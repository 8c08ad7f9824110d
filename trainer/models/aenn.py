"""AE+NN (doi:10.3390/app12010045): an ELU autoencoder over user, item and context, rating from its middle layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.config import Config
from trainer.contract import Shape, State
from trainer.models.network import INPUT_SPREAD, Network, skipping_missing, table

SAMPLED_OUTPUTS = 32


class AutoencoderNetwork(Network):
    """One-hot inputs make the first layer a sum of table rows. The decoder's last layer shares those rows."""

    width = share_width = 48
    middle_width = 32

    def __init__(self, shape: Shape, config: Config) -> None:
        super().__init__(shape, config)
        self.conditions = skipping_missing(table(shape.conditions, self.width, INPUT_SPREAD))
        self.encoder = nn.Linear(self.width, self.middle_width)
        self.decoder = nn.Linear(self.middle_width, self.width)
        self.head = nn.Linear(self.middle_width, 1)

    def user_share(self, vector: Tensor, traits: Tensor | None) -> State:
        return {"user": vector}

    def query(self, user: State, conditions: Tensor) -> Tensor:
        context: Tensor = self.conditions(conditions)
        return user["user"] + context.sum(-2)

    def item_share(self, vector: Tensor) -> Tensor:
        return vector

    def middle(self, query: Tensor) -> Tensor:
        return functional.elu(self.encoder(functional.elu(query)))

    def output(self, query: Tensor, item_share: Tensor) -> Tensor:
        output: Tensor = self.head(self.middle(query + item_share))
        return output.squeeze(-1)

    def silence(self) -> None:
        self.head.weight.data.zero_()

    def activate(self, output: Tensor) -> Tensor:
        return functional.elu(output + 0.5)

    def side_loss(self, query: Tensor, user_vector: Tensor, users: Tensor, items: Tensor, conditions: Tensor) -> Tensor:
        if not self.config.autoencoder:
            return query.new_zeros(())
        errors = self.reconstruction_error(query, user_vector, users, items, conditions)
        return self.config.reconstruction_weight * errors.mean()

    def reconstruction_error(
        self, query: Tensor, user_vector: Tensor, users: Tensor, items: Tensor, conditions: Tensor
    ) -> Tensor:
        """Equation 5 for each row, over its own outputs and those of a sample of the batch, averaged over fields."""
        item_vector = self.items(items)
        decoded = functional.elu(self.decoder(self.middle(query + item_vector)))
        labels = torch.cat([users[:, None], items[:, None], conditions], 1).T  # [fields, B]
        weights = torch.cat([user_vector[:, None], item_vector[:, None], self.conditions(conditions)], 1).transpose(
            0, 1
        )
        known = torch.cat([torch.ones_like(labels[:2], dtype=torch.bool), labels[2:] > 0])
        ones = (functional.elu((decoded * weights).sum(-1)) - 1).square() * known
        others = labels[:, :, None] != labels[:, None, :SAMPLED_OUTPUTS]
        zeros = functional.elu(decoded @ weights[:, :SAMPLED_OUTPUTS].transpose(1, 2)).square() * others
        return (ones + zeros.mean(-1)).mean(0)


NETWORK = AutoencoderNetwork
