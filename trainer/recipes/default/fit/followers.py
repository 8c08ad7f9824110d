"""Counts which items follow which, across users. The table ships, so it holds no pair that few people share."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_matrix, csr_matrix

from trainer.contract import Followers
from trainer.data.histories import Histories
from trainer.data.sampling import Rows, ragged_range

FEWEST_USERS = 3
MOST_REACH = 40  # events further apart than this are no pair
MOST_PAIRS = 40_000_000  # bounds time and memory: a longer log is looked through with a shorter reach
SESSION_S = 3_600
OUTSIDE_SESSION = 0.15  # how much two events count that are close in order but not in time
PRIOR_USERS = 5


class Pairs(NamedTuple):
    leaders: Rows  # events
    followers: Rows
    weights: NDArray[np.float32]


def count_followers(histories: Histories, per_item: int) -> Followers:
    items = len(histories.log.items)
    reach = int(np.clip(MOST_PAIRS // (2 * len(histories.log)), 1, MOST_REACH))
    steps = [_pairs_apart(histories, distance) for distance in range(1, reach + 1)]
    earlier, later, weights = map(np.concatenate, zip(*steps, strict=True))
    nearby, users = _over_users(
        histories, Pairs(np.append(earlier, later), np.append(later, earlier), np.tile(weights, 2))
    )
    next_up, _ = _over_users(histories, steps[0])

    item_users = np.bincount(histories.pair_item, minlength=items) + PRIOR_USERS
    shared = nearby.multiply(users >= FEWEST_USERS).tocoo()
    leader, follower = shared.row, shared.col
    as_next = np.asarray(next_up[leader, follower]).ravel() / item_users[leader] if len(leader) else np.zeros(0)
    strengths = np.stack([as_next, shared.data / np.sqrt(item_users[leader] * item_users[follower])], 1)

    order = np.lexsort((-strengths.sum(1), leader))
    _, rank = ragged_range(np.bincount(leader, minlength=items))
    kept, rank = order[rank < per_item], rank[rank < per_item]
    rows, levels = np.full((items, per_item), items, np.int32), np.zeros((items, per_item, 2), np.uint8)
    rows[leader[kept], rank] = follower[kept]
    levels[leader[kept], rank] = np.round(255 * np.sqrt(strengths[kept]))
    return Followers(torch.from_numpy(rows), torch.from_numpy(levels))


def _pairs_apart(histories: Histories, distance: int) -> Pairs:
    """One user's liked events on different items, this many events apart."""
    log, liked = histories.log, histories.log.liked
    is_pair = (log.user[:-distance] == log.user[distance:]) & (log.item[:-distance] != log.item[distance:])
    earlier = np.flatnonzero(is_pair & liked[:-distance] & liked[distance:]).astype(np.int32)
    in_session = log.time_s[earlier + distance] - log.time_s[earlier] < SESSION_S
    weights = np.where(in_session, 1, OUTSIDE_SESSION + (1 - OUTSIDE_SESSION) / distance)
    return Pairs(earlier, earlier + distance, weights.astype(np.float32))


def _over_users(histories: Histories, pairs: Pairs) -> tuple[csr_matrix, csr_matrix]:
    """[items, items] twice: the summed weights, of which one user gives at most 1, and the number of users."""
    items, met = len(histories.log.items), len(histories.pair_item)
    places = (histories.event_pair[pairs.leaders], histories.log.item[pairs.followers])
    by_user = coo_matrix((pairs.weights, places), (met, items)).tocsr()
    of_item = coo_matrix((np.ones(met, np.float32), (histories.pair_item, np.arange(met))), (items, met)).tocsr()
    return of_item @ by_user.minimum(1), of_item @ by_user.sign()
