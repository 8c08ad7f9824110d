"""The crowd's sequences: which items tend to follow this user's latest ones."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from trainer.contract import Followers
from trainer.recipes.default.timeline import Timeline
from trainer.rows import add_rows, pick_rows

LEADING_EVENTS = 32
LISTED_PER_FOLLOWER = 2  # twice as many items are listed as one item has followers
MOST_BUCKETS = 8_191  # votes are summed in this many buckets, so a larger catalogue costs no more and rarely collides
SESSION_S = 1_800
FADED = 1e-7


class Vote(NamedTuple):
    """One figure: a sum over the leading events of a power of a follower's strength."""

    as_next: bool  # or else nearby
    power: int  # of the stored level, which is a square root
    gain: float
    fading_per_event: float = 0.0
    fading_per_s: float = 0.0


VOTES = (
    Vote(True, 2, 10, fading_per_event=9),
    Vote(False, 4, 30, fading_per_event=0.5),
    Vote(False, 4, 30, fading_per_s=1 / SESSION_S),
    Vote(False, 8, 120, fading_per_s=1 / SESSION_S),  # a few strong ties say more than many weak ones
    Vote(False, 4, 30, fading_per_event=0.05),
)


class Following(NamedTuple):
    rows: Tensor  # [B, F] the likeliest followers that are not the user's own; the unknown row where too few are
    figures: Tensor  # [B, M + F, votes] of the own items and then of those


def listed_followers(followers: Followers) -> int:
    return LISTED_PER_FOLLOWER * followers.rows.shape[1]


def following(own: Tensor, event_rows: Tensor, liked: Tensor, timeline: Timeline, followers: Followers) -> Following:
    """`own` is [B, M] rows. `event_rows` and `liked` are [B, E]."""
    unknown, count = len(followers.rows) - 1, listed_followers(followers)
    leaders = event_rows[..., -LEADING_EVENTS:]
    votes = _votes(followers.strengths[leaders], liked, timeline)
    rows = followers.rows[leaders].flatten(1).long()

    size = min(unknown + 1, MOST_BUCKETS)

    def bucket(some_rows: Tensor) -> Tensor:
        return some_rows if size > unknown else some_rows % torch.tensor(size)

    buckets, own_buckets = bucket(rows), bucket(own)
    totals = add_rows(liked.new_zeros(1, size, len(VOTES)), buckets.unsqueeze(-1), votes)

    # One vote in each bucket stands for its item, unless an own item has the bucket.
    turn = torch.ones_like(rows, dtype=torch.float32).cumsum(-1)
    holder = (turn[..., :1] * turn.new_zeros(size)).scatter(-1, buckets, turn).scatter(-1, own_buckets, own.float() * 0)
    appeal = (pick_rows(totals, buckets) @ liked.new_ones(len(VOTES))) * (holder.gather(-1, buckets) == turn).float()
    best, places = functional.pad(appeal, (0, count)).topk(count)  # one event has too few followers to fill the list
    chosen = torch.where(best > FADED, functional.pad(rows, (0, count)).gather(-1, places), torch.tensor(unknown))

    figures = pick_rows(totals, torch.cat([own_buckets, bucket(chosen)], -1))
    return Following(chosen, (figures + 1).log() * 0.7)


def _votes(levels: Tensor, liked: Tensor, timeline: Timeline) -> Tensor:
    """[B, leaders, K, 2] levels to [B, leaders × K, votes]."""
    squares = levels.float().square()
    powers = {2: squares, 4: squares.square(), 8: squares.square().square()}
    columns = [(power, as_next) for power in powers for as_next in (True, False)]
    gains = [
        [vote.gain / 255**vote.power * ((vote.power, vote.as_next) == column) for vote in VOTES] for column in columns
    ]
    fading = [[-vote.fading_per_event for vote in VOTES], [-vote.fading_per_s for vote in VOTES], [99] * len(VOTES)]
    events = torch.stack([timeline.events_ago, timeline.age_s, liked - 1], 1)[..., -LEADING_EVENTS:].transpose(1, 2)
    weights = (events @ liked.new_tensor(fading)).clamp(min=-25).exp()
    votes = torch.cat(list(powers.values()), -1) @ (weights.unsqueeze(2) * liked.new_tensor(gains))
    return torch.unflatten(votes.flatten(1), 1, (-1, len(VOTES)))
