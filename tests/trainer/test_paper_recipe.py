import numpy as np

from tests.evaluation import planted_log
from trainer.data.histories import Histories
from trainer.reading import read_log
from trainer.recipes.paper import Examples, with_unrated


def test_unrated_pairs_are_added_at_the_lowest_level_in_situations_that_the_user_was_in():
    histories = Histories(read_log(planted_log()).log)
    log = histories.log
    both = with_unrated(Examples(log.user, log.item, log.conditions, np.ones(len(log), np.float32)), histories)
    users, items, conditions, levels = (column[len(log) :] for column in both)
    assert (both.levels[: len(log)] == 1).all() and (levels == -1).all()
    assert 0.45 < len(users) / len(log) < 0.65  # 24 events leave 55% of 40 items unmet
    assert set(zip(users, items, strict=True)).isdisjoint(zip(log.user, log.item, strict=True))
    assert set(zip(users, *conditions.T, strict=True)) <= set(zip(log.user, *log.conditions.T, strict=True))
