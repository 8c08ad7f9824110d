"""Closed-form factors of a sparse user × item matrix."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from torch import Tensor
from torch.nn import functional

from trainer.data.histories import Histories

OVERSAMPLING = 8


class Damping(NamedTuple):
    """A pair's value is divided by its user's and its item's numbers of pairs, to these powers."""

    user: float
    item: float
    item_prior: float  # added to the item's number, or items of one or two users take over the factors


class Factors(NamedTuple):
    users: Tensor  # [users, rank], and the matrix is about users @ items.T
    items: Tensor  # [items, rank]
    strengths: Tensor  # [rank] the squares of the singular values, falling


def leading_factors(
    histories: Histories, pair_values: NDArray[np.floating], rank: int, damping: Damping, iterations: int = 3
) -> Factors:
    """Randomised SVD of the damped matrix. Factors beyond its rank are zero."""
    users, items = len(histories.log.users), len(histories.log.items)
    item_degree = np.bincount(histories.pair_item, minlength=items)
    shares = histories.pair_counts[histories.pair_user] ** -damping.user
    shares *= (item_degree[histories.pair_item] + damping.item_prior) ** -damping.item
    values = (pair_values * shares).astype(np.float32)
    matrix = csr_matrix((values, histories.pair_item, histories.pair_start), shape=(users, items))
    basis = torch.randn(users, min(rank + OVERSAMPLING, users, items))
    for _ in range(iterations):
        basis = torch.linalg.qr(torch.from_numpy(matrix @ (matrix.T @ basis.numpy()))).Q.contiguous()
    projected = torch.from_numpy(matrix.T @ basis.numpy())
    strengths, rotation = torch.linalg.eigh(projected.T @ projected)
    lacking = (0, max(rank - len(strengths), 0))
    strengths = functional.pad(strengths.flip(0)[:rank].clamp(min=0), lacking)
    rotation = functional.pad(rotation.flip(1)[:, :rank], lacking)
    return Factors(basis @ rotation, projected @ rotation, strengths)


def unit_rows(factors: Tensor) -> Tensor:
    """Scaled as a whole, so that the rows' mean square norm is 1."""
    return factors.div_((factors.norm() / len(factors) ** 0.5).clamp(min=1e-6))
