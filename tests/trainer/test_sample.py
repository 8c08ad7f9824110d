from functools import cache

from trainer.reading import ReadOptions, read_log
from trainer.sample import SAMPLE_RULES, sample_events, sample_items

events = cache(sample_events)


def test_the_seed_decides_the_log():
    assert sample_events().equals(events())
    assert not sample_events(seed=1).equals(events())


def test_it_has_repeats_every_rating_and_a_catalogue():
    log = events()
    assert (log.user.nunique(), set(log.rating)) == (150, {1, 2, 3, 4, 5})
    assert set(log.item) == set(sample_items().item)
    assert 0.2 < log.duplicated(["user", "item"]).mean() < 0.6


def test_its_rules_reveal_that_context_changes_what_is_best():
    log = events()
    read = read_log(log, ReadOptions(context=SAMPLE_RULES)).log
    spec, conditions = read.context, read.conditions
    labels = [None, *(label for dimension in spec["dimensions"] for label in dimension["labels"])]
    kind = log.item.str.split("-", n=1).str[1]

    def favourite(label):
        liked_then = (conditions == labels.index(label)).any(axis=1) & (log.rating >= 4)
        return (kind[liked_then].value_counts(normalize=True) - kind.value_counts(normalize=True)).idxmax()

    assert spec["left_out"] == []
    assert {"home", "work", "centre", "seafront"} < set(labels)
    assert [favourite(label) for label in ("night", "driving", "cycling", "22 C or more")] == [
        "jazz-bar", "drive-in", "trail", "beach",
    ]  # fmt: skip


def test_a_visit_leads_to_its_sequel():
    log = events()
    then = log.groupby("user")["item"].shift(-1)[log.item.str.endswith("-museum")].dropna()
    assert 0.4 < (then == log.item[then.index].str.replace("museum", "bookshop")).mean() < 0.7


def test_people_keep_a_usual_place_at_a_usual_hour_and_change_it_halfway():
    log = events().assign(hour=lambda log: log.time.str[11:13].astype(int))
    is_later = log.groupby("user").cumcount() >= log.groupby("user")["item"].transform("size") // 2
    usual = log[~is_later].groupby("user")["item"].agg(lambda items: items.value_counts().index[0])
    is_usual = log.item == log.user.map(usual)
    assert is_usual[~is_later].mean() > 0.2 > 0.05 > is_usual[is_later].mean()
    assert log[is_usual & ~is_later].groupby("user").hour.std().median() < 1 < 4 < log.hour.std()
