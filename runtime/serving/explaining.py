"""Effects as real score differences: the item is scored again with one thing taken away."""

from typing import NamedTuple

import numpy as np

from runtime.context import Situation
from runtime.graphs import Moment
from runtime.results import EventEffect
from runtime.serving.ranking import Ranker
from runtime.serving.user_state import UserRow
from runtime.serving.window import CONDITIONS, RATING, ROW, USES, Rows, Window

EVENTS_TRIED = 5
RIVALS = 5


class Change(NamedTuple):
    """What something adds to an item's score, and to its lead over the best other items."""

    score: float
    lead: float


class Effects:
    """Of one item, for one user in one situation."""

    def __init__(self, ranker: Ranker, situation: Situation, row: int) -> None:
        self.ranker, self.situation, self.row = ranker, situation, row
        self.moment = ranker.moment(situation)
        best, _ = ranker.top(self.moment, RIVALS + 1)
        self._rows = [row, *[each for each in best if each != row and ranker.is_ranked(each)][:RIVALS]]
        self.score, self._lead = self._score_and_lead(ranker, self.moment)
        self.on_item: Rows = np.flatnonzero(ranker.history.rows == row)
        self._of_events: dict[tuple[int, ...], Change] = {}

    def against(self, moment: Moment, ranker: Ranker | None = None) -> Change:
        score, lead = self._score_and_lead(ranker or self.ranker, moment)
        return Change(self.score - score, self._lead - lead)

    def without_events(self, *events: int) -> Change:
        """Weights that the device has learned are learned again without one recent event, and otherwise held."""
        if events not in self._of_events:
            kept = np.ones(self.ranker.history.table.shape[1], bool)
            kept[list(events)] = False
            since = len(kept) - events[0]
            ranker = self._ranker(self.ranker.history.take(kept), since if len(events) == 1 else 0)
            self._of_events[events] = self.against(ranker.moment(self.situation), ranker)
        return self._of_events[events]

    def conditions(self) -> dict[tuple[str, str], Change]:
        """By dimension and label."""
        present, context = self.moment.conditions, self.ranker.bundle.context
        return {
            (dimension.name, self.situation.labels[dimension.name]): self.against(
                self.moment._replace(conditions=[*present[:at], 0, *present[at + 1 :]])
            )
            for at, dimension in enumerate(context.dimensions)
            if present[at]
        }

    def events(self) -> list[tuple[EventEffect, Change]]:
        ranker, effects = self.ranker, []
        for event in self._likely_events() if ranker.bundle.manifest["memory"] else ():
            column, change = ranker.history.table[:, event], self.without_events(event)
            ((item, _),) = ranker.named([int(column[ROW])])
            labels = ranker.bundle.context.labels(column[CONDITIONS:].astype(int).tolist())
            rating = None if np.isnan(column[RATING]) else column[RATING].item()
            effects.append((EventEffect(item, labels, rating, change.score), change))
        return effects

    def _score_and_lead(self, ranker: Ranker, moment: Moment) -> tuple[float, float]:
        """The lead is over the log of the rivals' summed odds."""
        score, *rivals = ranker.scores(moment, self._rows)
        return score, score - float(np.logaddexp.reduce(rivals)) if rivals else score

    def _ranker(self, history: Window, steps_back: int = 0) -> Ranker:
        bundle, row = self.ranker.bundle, self.ranker.user_row
        if row and bundle.learns_weights:
            if 0 < steps_back < len(row.rows):
                row = UserRow(row.rows[:-steps_back], row.learnt_events - steps_back)
            else:
                history = history._replace(total=row.learnt_events)  # so that the weights are held
        return Ranker(bundle, history, self.ranker.items, row)

    def _likely_events(self) -> list[int]:
        """All of a short history. Of a long one: the last, the item's latest and likest, then related ones."""
        history, bundle = self.ranker.history, self.ranker.bundle
        usable = np.flatnonzero(bundle.ranks_strangers | (history.rows < bundle.unknown))
        own = self.on_item[::-1]
        if (row := self.ranker.user_row) and bundle.learns_weights:
            usable = usable[len(usable) - len(row.rows) + 1 :]
            own = own[np.isin(own, usable)]
        if len(usable) <= EVENTS_TRIED:
            return list(usable.tolist())
        shared = np.equal(history.table[CONDITIONS:, own].T, self.moment.conditions).sum(1)
        likely = [
            *usable[-1:][: bundle.is_timed].tolist(),
            *own[:1].tolist(),
            *own[np.argsort(-shared, kind="stable")].tolist(),
        ]
        if len(own) or bundle.learns_weights:
            likely += usable[::-1][:EVENTS_TRIED].tolist()
        else:
            likely += self._on_related_items(usable)
        return list(dict.fromkeys(likely))[:EVENTS_TRIED]

    def _on_related_items(self, usable: Rows) -> list[int]:
        """An item is related if using the explained one moves its score. One event among many on it moves little."""
        history = self.ranker.history
        events = usable[history.rows[usable] < self.ranker.bundle.unknown][::-1]
        if not len(events):
            return list(usable[::-1].tolist())
        others, latest, repeats = np.unique(history.rows[events], return_index=True, return_counts=True)
        used_once = np.zeros((len(history.table), 1))
        used_once[: USES + 1, 0] = self.row, np.nan, 1
        with_it, without = (
            np.array(ranker.scores(ranker.moment(self.situation), others.tolist()))
            for ranker in (self._ranker(history._replace(table=used_once)), self._ranker(history.take([])))
        )
        moved = with_it - without
        return list(events[latest[np.argsort(-np.abs(moved - np.median(moved)) / repeats, kind="stable")]].tolist())
