"""Some items become habits of those who try them, and others are tried once. A short history cannot tell which."""

import numpy as np
import pandas as pd
import pytest

import exporter
import trainer
from trainer import checkpoint
from trainer.recipes.default.fit.loyalty import PLACE

STAPLES, TRIES = ([f"{kind}-{number}" for number in range(count)] for kind, count in (("staple", 40), ("try", 40)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each user has two staples, used nine times each, and six tries. Training finds both kinds equally popular."""
    rng, rows = np.random.default_rng(0), [("user-0", "private")] * 30
    for user in range(150):
        items = [*np.repeat(rng.choice(STAPLES, 2, replace=False), 9), *rng.choice(TRIES, 6, replace=False)]
        rows += [(f"user-{user}", item) for item in rng.permutation(items)]
    folder = tmp_path_factory.mktemp("loyalty")
    trainer.train(pd.DataFrame(rows, columns=["user", "item"]), dir=folder)
    return folder


def test_one_use_of_a_staple_outranks_one_use_of_a_try(folder, load):
    rec, wins = load(exporter.export(folder)), 0
    for user, pair in enumerate(zip(STAPLES, TRIES, strict=True)):
        for item in pair:
            rec.feedback(f"new-{user}", item)
        wins += rec.recommend(f"new-{user}", {}, only=pair)[0].item in STAPLES
    assert wins >= 38


def test_the_figure_says_nothing_of_one_persons_habit(folder):
    trained = checkpoint.load(folder, "aenn")
    figure = dict(zip(trained.log.items, trained.model.items.own.weight[:, PLACE].tolist(), strict=True))
    assert figure["private"] == 0
    assert max(figure[item] for item in TRIES) < 0 < np.median([figure[item] for item in STAPLES])
