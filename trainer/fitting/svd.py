"""Closed-form factors of a sparse user × item matrix, as a start for training."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from torch import Tensor

from trainer.data.histories import Histories

POWER_ITERATIONS = 3
OVERSAMPLING = 8
ITEM_DAMPING, ITEM_PRIOR = 0.3, 5.0  # with full normalisation, items of one or two users take over the factors


def leading_factors(histories: Histories, pair_values: NDArray[np.floating], rank: int) -> tuple[Tensor, Tensor]:
    """Randomised SVD of the degree-normalised matrix. Rows of users and of items have a mean square norm near 1."""
    users, items = len(histories.log.users), len(histories.log.items)
    item_degree = np.bincount(histories.pair_item, minlength=items)
    damping = histories.pair_counts[histories.pair_user] ** -0.5
    damping *= (item_degree[histories.pair_item] + ITEM_PRIOR) ** -ITEM_DAMPING
    values = (pair_values * damping).astype(np.float32)
    matrix = csr_matrix((values, histories.pair_item, histories.pair_start), shape=(users, items))
    basis = torch.randn(users, min(rank + OVERSAMPLING, users, items))
    for _ in range(POWER_ITERATIONS):
        basis = torch.linalg.qr(torch.from_numpy(matrix @ (matrix.T @ basis.numpy()))).Q.contiguous()
    projected = torch.from_numpy(matrix.T @ basis.numpy())
    strengths, rotation = torch.linalg.eigh(projected.T @ projected)
    strengths, rotation = strengths.flip(0)[:rank].clamp(min=0), rotation.flip(1)[:, :rank]

    def scaled(factors: Tensor) -> Tensor:
        factors /= (factors.norm() / len(factors) ** 0.5).clamp(min=1e-6)
        return torch.nn.functional.pad(factors, (0, rank - factors.shape[1]))

    return scaled(basis @ rotation * strengths.sqrt()), scaled(projected @ rotation)
