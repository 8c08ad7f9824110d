"""The recommender that an application calls."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from runtime.arguments import as_count, as_event_id, as_ids, as_number, as_pairs, as_position, as_rating
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import find_bundle, profiles_path
from runtime.bundle.plan import TOP
from runtime.context import Place
from runtime.errors import InputError, StorageError
from runtime.limits import MAX_ITEMS_PER_SKIP, MAX_TAGS_PER_REQUEST
from runtime.personal.events import SKIP, Event, new_id
from runtime.personal.events_json import event_as_json, events_from_json
from runtime.personal.item_changes import ItemChange
from runtime.personal.profiles import Profiles
from runtime.results import Explanation, Result
from runtime.serving.deployment import Deployment
from runtime.serving.details import ranked_details
from runtime.serving.explaining import Effects
from runtime.serving.filters import allowed_items
from runtime.serving.listing import listed, refusal_reasons, with_new
from runtime.serving.ranking import ANY_ITEM, UNRANKED_SCORE
from runtime.serving.reasons import explain
from runtime.serving.similar import similar_items
from runtime.text import as_id

Id = str | int
Sensed = Mapping[str, Any] | None


class Recommender:
    """Safe to call from several threads. Make it after `fork`, not before."""

    def __init__(
        self,
        bundle: str | os.PathLike[str],
        profiles: str | os.PathLike[str] | None = None,
        *,
        cache_bytes: int | None = None,
    ) -> None:
        self._profiles = Profiles(profiles_path(find_bundle(Path(bundle)), profiles))
        self._deployment = Deployment(Path(bundle), self._profiles, cache_bytes)

    @property
    def bundle(self) -> Bundle:
        return self._deployment.current().bundle

    @property
    def update_error(self) -> StorageError | None:
        """Why a newly published bundle was refused, while the earlier one goes on serving."""
        return self._deployment.error

    def recommend(
        self,
        user: Id,
        sensed_context: Sensed = None,
        k: int = 10,
        exclude: Iterable[Id] = (),
        only: Iterable[Id] | None = None,
        new_only: bool = False,
        exact: bool = False,
        *,
        min_new: int = 0,
        tags: Iterable[str] | None = None,
        any_tags: Iterable[str] | None = None,
        within_m: float | None = None,
    ) -> Result:
        """The best k items that are in `only`, carry all `tags` and one of `any_tags`, and lie `within_m`.

        `new_only` leaves out the user's whole history, and `min_new` keeps that many places for items outside it.
        `exact` scores every item with the full network.
        """
        people, user = self._deployment.current(), as_id(user, "user")
        person = people.get(user)
        ranker, situation = person.ranker, people.bundle.context.read(sensed_context, person.places)
        k, moment = k if type(k) is int and 0 <= k < 2**31 else as_count(k), ranker.moment(situation)
        choice = ANY_ITEM
        if exclude is not None and (type(exclude) is not tuple or exclude):
            choice = choice._replace(excluded=ranker.rows(as_ids(exclude, "exclude")))
        if only is not None or tags is not None or any_tags is not None or within_m is not None:
            choice = choice._replace(allowed=allowed_items(ranker, situation, only, tags, any_tags, within_m))
        if exact:
            choice = choice._replace(exact=True)
        if min_new:
            min_new = min(as_count(min_new, "min_new"), k)

        plain_scores = None
        if choice is ANY_ITEM and person.refusals is None and not new_only and not min_new:
            rows, plain_scores = ranker.top(moment, max(k, TOP))  # the probabilities rest on the top ten
            rows, scores = rows[:k], plain_scores[:k]
        else:
            best = partial(listed, ranker, person.refusals, situation, moment, has_only=only is not None)
            rows, scores = best(k, people.among_new_items(user, person, choice) if new_only else choice)
            if min_new and not new_only:
                rows, scores = with_new((rows, scores), best(min_new, people.among_new_items(user, person, choice)), k)
        details = partial(ranked_details, ranker, moment, situation.position, plain_scores)
        return people.unread.add(Result(ranker.named(rows), scores, situation.labels, situation.ignored, details))

    def similar(self, item: Id, k: int = 10) -> Result:
        """The items most related to this one, for nobody in particular. It leaves out those with no relation."""
        people = self._deployment.current()
        return people.unread.add(similar_items(people.bundle, people.items(), as_id(item, "item"), as_count(k)))

    def recommend_many(
        self, requests: Iterable[tuple[Id, Sensed]], k: int = 10, *, new_only: bool = False
    ) -> list[Result]:
        """`recommend` for each pair of a user and a sensed context."""
        k = as_count(k)
        return [self.recommend(user, sensed, k, new_only=new_only) for user, sensed in as_pairs(requests)]

    def predict(self, user: Id, items: Iterable[Id], sensed_context: Sensed = None) -> list[float]:
        """Ratings on the data's own scale, one per item. An unknown item gets the user's expected rating."""
        people = self._deployment.current()
        bundle, person = people.bundle, people.get(as_id(user, "user"))
        if bundle.manifest["scale"] is None:
            raise InputError("This model learned from a usage log, so it has no ratings to predict. Use recommend.")
        conditions = bundle.context.read(sensed_context, person.places).conditions
        return person.ranker.ratings(conditions, [bundle.catalogue.row[item] for item in as_ids(items, "items")])

    def feedback(
        self,
        user: Id,
        item: Id,
        sensed_context: Sensed = None,
        rating: float | None = None,
        event_id: Id | None = None,
    ) -> str:
        """Store an event durably and return its ID. An ID given twice counts once.

        No rating means "used". The lowest rating is a dislike; on a model of a usage log, that is 0.
        """
        people, user, item = self._deployment.current(), as_id(user, "user"), as_id(item, "item")
        rating, scale = as_rating(rating, people.bundle.manifest["scale"])
        stored_id = new_id() if event_id is None else as_event_id(event_id)
        person, context = people.get(user), people.bundle.context
        situation = context.read(sensed_context, person.places)
        time_s, offset_s = context.clock(situation)
        event = Event(item, situation.recordable, rating, scale, time_s, offset_s, id=stored_id)
        people.record(user, person, [event], new_ids=event_id is None)
        return stored_id

    def skip(self, user: Id, items: Iterable[Id], sensed_context: Sensed = None) -> None:
        """Say "not now": the items move down the list in this situation, and that fades."""
        people, user = self._deployment.current(), as_id(user, "user")
        person, context = people.get(user), people.bundle.context
        situation = context.read(sensed_context, person.places)
        labels, (time_s, offset_s) = situation.recordable, context.clock(situation)
        skipped = dict.fromkeys(as_ids(items, "items", MAX_ITEMS_PER_SKIP))
        if events := [Event(item, labels, None, None, time_s, offset_s, SKIP, id=new_id()) for item in skipped]:
            people.record(user, person, events, new_ids=True)

    def undo(self, user: Id, event_id: Id) -> None:
        """Take an event back as if it had never happened. No later copy of it counts either."""
        self._deployment.current()  # raises once closed
        self._profiles.undo(as_id(user, "user"), as_event_id(event_id))

    def history(self, user: Id) -> list[dict[str, Any]]:
        """All of the user's events as JSON values, oldest first. Those in the users file are among them."""
        return list(map(event_as_json, self._deployment.current().histories.whole(as_id(user, "user"))))

    def add_history(self, user: Id, events: Iterable[Mapping[str, Any]]) -> int:
        """Add events from `history`, all or none, with their own times and IDs. Returns how many were new."""
        return self._deployment.current().histories.add(as_id(user, "user"), events_from_json(events))

    def explain(self, user: Id, item: Id, sensed_context: Sensed = None) -> Explanation:
        """Why the item has its score: in words, and as the effects of the sensed conditions and of past events."""
        people, item = self._deployment.current(), as_id(item, "item")
        person = people.get(as_id(user, "user"))
        if (row := person.ranker.row(item)) < 0:
            raise InputError(f"The bundle has no item {item!r}.")
        situation = people.bundle.context.read(sensed_context, person.places)
        if person.ranker.is_ranked(row):
            explanation = explain(Effects(person.ranker, situation, row), item)
        else:
            explanation = Explanation(item, UNRANKED_SCORE, [], [], [])
        against = refusal_reasons(person.refusals, situation, item) if person.refusals else []
        score = explanation.score + sum(reason.effect for reason in against)
        return explanation._replace(score=score, reasons=against + explanation.reasons)

    def forget(self, user: Id) -> None:
        """Erase the user from the profiles. Their entry in any users file is ignored from now on."""
        self._profiles.forget(user := as_id(user, "user"))
        self._deployment.people.drop(user)

    def set_place(self, user: Id, name: str, latitude: float, longitude: float, radius_m: float = 150) -> None:
        """Set one of the user's own places, such as home. It stays in the profiles on this device."""
        position = as_position((latitude, longitude))
        place = Place(as_id(name, "place's name"), position[0], position[1], as_number(radius_m, "radius_m", 1))
        self._profiles.set_place(as_id(user, "user"), place)

    def remove_place(self, user: Id, name: str) -> None:
        self._profiles.remove_place(as_id(user, "user"), as_id(name, "place's name"))

    def set_item(
        self,
        item: Id,
        title: str | None = None,
        tags: Iterable[str] | None = None,
        position: Iterable[float] | None = None,
    ) -> None:
        """Add an item on this device, change one, or bring a retired one back.

        What is left out stays as it was, and an empty value takes it away.
        """
        bundle, item = self.bundle, as_id(item, "item")
        change = ItemChange(
            item,
            None if title is None else as_id(title, "title"),
            None if tags is None else tuple(as_ids(tags, "tags", MAX_TAGS_PER_REQUEST)),
            None if position is None else as_position(position),
            False if bundle.catalogue.row[item] in bundle.manifest["retired"] else None,  # a later bundle may retire it
        )
        self._profiles.change_item(change)

    def retire_item(self, item: Id) -> None:
        """Keep an item out of every list on this device. Its events stay, and still count."""
        self._deployment.current()  # raises once closed
        self._profiles.change_item(ItemChange(as_id(item, "item"), retired=True))

    def close(self) -> None:
        """Release the personal files. Asking for an answer afterwards raises."""
        self._deployment.close()
        self._profiles.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
