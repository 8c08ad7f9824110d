"""Effects as real score differences: the item is scored again with one thing taken away."""

import numpy as np

from runtime.context import Situation
from runtime.graphs import Moment
from runtime.results import ConditionEffect, EventEffect
from runtime.serving.ranking import Ranker
from runtime.serving.window import CONDITIONS, RATING, USES, Rows, Window

EVENTS_TRIED = 5


class Effects:
    """Of one item, for one user in one situation."""

    def __init__(self, ranker: Ranker, situation: Situation, row: int) -> None:
        self.ranker, self.situation, self.row = ranker, situation, row
        self.moment = ranker.moment(self.situation)
        (self.score,) = ranker.scores(self.moment, [row])
        self.on_item: Rows = np.flatnonzero(ranker.history.rows == row)
        self._of_events: dict[tuple[int, ...], float] = {}

    def against(self, moment: Moment) -> float:
        return self.score - self.ranker.scores(moment, [self.row])[0]

    def without_events(self, *events: int) -> float:
        if events not in self._of_events:
            kept = np.ones(self.ranker.history.table.shape[1], bool)
            kept[list(events)] = False
            ranker = self._ranker(self.ranker.history.take(kept))
            self._of_events[events] = self.score - ranker.scores(ranker.moment(self.situation), [self.row])[0]
        return self._of_events[events]

    def conditions(self) -> list[ConditionEffect]:
        present = self.moment.conditions
        effects = [
            ConditionEffect(
                name, label, self.against(self.moment._replace(conditions=[*present[:at], 0, *present[at + 1 :]]))
            )
            for at, condition in enumerate(present)
            for name, label in self.ranker.bundle.labels([condition]).items()
        ]
        return sorted(effects, key=lambda each: -abs(each.effect))

    def events(self) -> list[EventEffect]:
        ranker, effects = self.ranker, []
        for event in self._likely_events() if ranker.bundle.manifest["memory"] else ():
            column = ranker.history.table[:, event]
            ((item, _),) = ranker.named([ranker.history.rows[event].item()])
            labels = ranker.bundle.labels(column[CONDITIONS:].astype(int).tolist())
            rating = None if np.isnan(column[RATING]) else column[RATING].item()
            effects.append(EventEffect(item, labels, rating, self.without_events(event)))
        return sorted(effects, key=lambda each: -abs(each.effect))

    def _ranker(self, history: Window) -> Ranker:
        return Ranker(self.ranker.bundle, history, self.ranker.user_row)

    def _likely_events(self) -> list[int]:
        """All of a short history. Of a long one: the last, the item's latest and likest, then related ones."""
        history, bundle = self.ranker.history, self.ranker.bundle
        usable = np.flatnonzero(bundle.ranks_strangers | (history.rows < bundle.unknown))
        if len(usable) <= EVENTS_TRIED:
            return list(usable.tolist())
        own = self.on_item[::-1]
        shared = np.equal(history.table[CONDITIONS:, own].T, self.moment.conditions).sum(1)
        likely = [
            *usable[-1:][: bundle.is_timed].tolist(),
            *own[:1].tolist(),
            *own[np.argsort(-shared, kind="stable")].tolist(),
        ]
        likely += usable[::-1][:EVENTS_TRIED].tolist() if len(own) else self._on_related_items(usable)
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
            for ranker in (self._ranker(Window(used_once)), self._ranker(Window(used_once[:, :0])))
        )
        moved = with_it - without
        return list(events[latest[np.argsort(-np.abs(moved - np.median(moved)) / repeats, kind="stable")]].tolist())
