"""The crowd's sequences: which items tend to follow this user's latest ones."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from trainer.contract import Followers
from trainer.recipes.default.timeline import Timeline
from trainer.rows import add_rows, for_each, pick_rows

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
    votes = _votes(followers.strengths[leaders], liked, timeline, followers.rows.shape[1])
    rows = followers.rows[leaders].flatten(1).long()

    size = min(unknown + 1, MOST_BUCKETS)

    def bucket(some_rows: Tensor) -> Tensor:
        return some_rows if size > unknown else some_rows % torch.tensor(size)

    # The votes of one bucket are summed at the turn of one of them. Turn 0 stands for a bucket with none.
    buckets, turns = bucket(rows), torch.ones_like(rows).cumsum(-1)
    turn_of = for_each(turns, turns.new_zeros(size)).scatter(-1, buckets, turns)
    room = 1 + LEADING_EVENTS * followers.rows.shape[1]
    totals = add_rows(liked.new_zeros(1, room, len(VOTES)), turn_of.gather(-1, buckets).unsqueeze(-1), votes)

    own_turns = turn_of.gather(-1, bucket(own))
    appeal = (totals @ liked.new_ones(len(VOTES))).scatter(-1, own_turns, torch.zeros_like(own, dtype=torch.float32))
    best, best_turns = appeal.topk(count)
    chosen = functional.pad(rows, (1, room)).gather(-1, best_turns)
    figures = pick_rows(totals, torch.cat([own_turns, best_turns], -1))
    return Following(torch.where(best > FADED, chosen, torch.tensor(unknown)), (figures + 1).log() * 0.7)


def _votes(levels: Tensor, liked: Tensor, timeline: Timeline, per_item: int) -> Tensor:
    """[B, leaders, K, 2] levels to [B, leaders × K, votes]. In logarithms, all of it is one matrix product."""
    powers = liked.new_tensor([[vote.power * (vote.as_next == as_next) for vote in VOTES] for as_next in (True, False)])
    fading = [[-vote.fading_per_event for vote in VOTES], [-vote.fading_per_s for vote in VOTES], [99] * len(VOTES)]
    weights = torch.cat([torch.block_diag(*[powers] * per_item), liked.new_tensor(fading).repeat(1, per_item)])
    log_gains = liked.new_tensor([math.log(vote.gain / 255**vote.power) for vote in VOTES]).repeat(per_item)
    events = torch.stack([timeline.events_ago, timeline.age_s, liked - 1], 1)[..., -LEADING_EVENTS:].transpose(1, 2)
    terms = torch.cat([levels.flatten(2).float().clamp(min=1e-4).log(), events], -1)
    votes = (terms @ weights + log_gains).clamp(min=-30).exp()
    return torch.unflatten(votes.flatten(1), 1, (-1, len(VOTES)))
