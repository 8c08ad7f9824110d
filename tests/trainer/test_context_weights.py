"""Equations 2 and 3 of CAW-NeuMF, on cases worked out on paper."""

import math

import pytest
import torch

from runtime.personal.events import Scale
from trainer.contract import History, Shape
from trainer.models.context_weights import TOP_DIMENSIONS, ContextWeights

ONE_TO_FIVE = Scale(1, 5, 4)


def weights_for(label_counts, scale=ONE_TO_FIVE):
    return ContextWeights(Shape(users=1, items=1, label_counts=label_counts, scale=scale))


def history_of(events):
    """One user's (conditions, rating) pairs."""
    conditions, ratings = zip(*events, strict=True)
    ones = torch.ones(1, len(events))
    return History(
        items=torch.zeros(1, 1, dtype=torch.int64),
        slots=torch.zeros_like(ones, dtype=torch.int64),
        conditions=torch.tensor(conditions).T[None],
        ratings=torch.tensor([ratings], dtype=torch.float32),
        uses=ones,
        told=0 * ones,
        gaps_s=ones,
        week_slots=ones.long(),
    )


PAPERS_EXAMPLE = [([1], 3), ([1], 4), ([2], 2), ([3], 3)]  # means of 3.5, 2 and 3


def test_the_papers_worked_example():
    relevance = weights_for([3]).relevance(history_of(PAPERS_EXAMPLE)).item()
    assert relevance == pytest.approx((7 / 12) ** 2 / (17 / 6))
    assert round(relevance, 3) == 0.120


def test_unmet_conditions_missing_ones_and_unrated_events_do_not_count():
    history = history_of([*PAPERS_EXAMPLE, ([0], 5), ([2], math.nan), ([4], math.nan)])
    assert round(weights_for([5]).relevance(history).item(), 3) == 0.120


def test_a_scale_is_shifted_to_start_at_one():
    history = history_of([(conditions, rating - 3) for conditions, rating in PAPERS_EXAMPLE])
    assert round(weights_for([3], Scale(-2, 2, 1)).relevance(history).item(), 3) == 0.120


def test_only_the_top_dimensions_are_kept_and_they_sum_to_one():
    """Each dimension has two conditions, rated 3 ± its gap, so its relevance is (2 gap²)² / 3."""
    count = TOP_DIMENSIONS + 2
    gaps = [(1 + (dimension + 2) % count) * 2 / count for dimension in range(count)]
    events = [
        ([2 * dimension + side if other == dimension else 0 for other in range(count)], 3 + sign * gap)
        for dimension, gap in enumerate(gaps)
        for side, sign in ((1, -1), (2, 1))
    ]
    kept = [gap**4 if gap > sorted(gaps)[1] else 0 for gap in gaps]
    weights = weights_for([2] * count)(history_of(events))[0].tolist()
    assert weights == pytest.approx([share / sum(kept) for share in kept], abs=1e-5)


@pytest.mark.parametrize("events", [[([1, 3], 5), ([1, 3], 1)], [([1, 3], 4), ([2, 4], 4)]], ids=["one", "alike"])
def test_with_one_condition_or_alike_ratings_the_populations_weights_serve(events):
    weights = weights_for([2, 2])
    weights.population[:] = torch.tensor([0.75, 0.25])
    assert weights(history_of(events)).tolist() == [[0.75, 0.25]]
