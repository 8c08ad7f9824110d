"""The closed-form block of the item vectors. On a sparse log it finds what gradient descent only overfits.

It is made from the very pairs that the network is trained to predict, so it is added after training, not before.
"""

import math

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor

from trainer.fitting.svd import Damping, leading_factors, unit_rows
from trainer.recipes.default.fit.discovery import Discovery

MIN_WIDTH, MAX_WIDTH, ITEMS_PER_FACTOR = 16, 32, 8
LIFT = 2.5  # what a typical user's best new item gains from the block, as a log probability
SAMPLED_USERS = 64
DAMPING = Damping(user=0.3, item=0.5, item_prior=20.0)
ITERATIONS = 8  # a sparse log's factors are nearly equal in strength, and slow to tell apart
TAPER = 0.75  # a factor counts by how far its strength exceeds the first one left out, to this power


def spectral_vectors(discovery: Discovery) -> Tensor:
    histories, log = discovery.histories, discovery.histories.log
    width = min(max(len(log.items) // ITEMS_PER_FACTOR, MIN_WIDTH), MAX_WIDTH)
    values = discovery.pair_merit * discovery.pair_weight**0.5
    _, factors, strengths = leading_factors(histories, values, width + 1, DAMPING, ITERATIONS)
    # The weakest factors are mostly noise, and a sharp cut would keep them at full strength.
    tapered = (strengths[:-1] - strengths[-1]) ** TAPER / strengths[:-1].clamp(min=1e-4 * strengths[0] + 1e-12)
    vectors = unit_rows(factors[:, :-1] * tapered.sqrt())
    shape = len(log.users), len(log.items)
    users = histories.pair_user[np.linspace(0, len(histories.pair_user) - 1, SAMPLED_USERS).astype(np.int64)]
    met = csr_matrix((discovery.pair_merit, histories.pair_item, histories.pair_start), shape)[users]
    tastes = torch.from_numpy(met @ vectors.numpy() / np.sqrt(histories.pair_counts[users, None] + 1)).float()
    scores = tastes @ vectors.T
    scores[met.nonzero()] = 0
    lift = float((scores.amax(1) - scores.mean(1)).mean())
    # Where the users have met nearly everything there is no lift to measure, and nothing to scale up.
    return vectors * math.sqrt(LIFT / max(lift, 0.1))
