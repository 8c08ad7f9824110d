"""What a column's name says about it."""

import re

from runtime.text import label_key


def _any_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME_WORDS = _any_of("time timestamp date datetime ts uts at epoch unixtime when created datum zeit zeitstempel fecha")
CODE_WORDS = _any_of(
    "id code zip zipcode postcode city country region type category cell phone tel telephone mobile number"
)
PERSON_WORDS = _any_of(
    "user username customer client visitor member reviewer person account profile owner who buyer shopper guest "
    "listener viewer reader player subscriber patient student employee email mail handle login patron rider "
    "learner participant respondent resident cust usuario cliente kunde kunden kundennummer benutzer nutzer wer"
)
# What only a sensor reports, whatever else the name says: rain_amount is no price, and weather_id is no one's ID.
SENSED_WORDS = _any_of("weather rain snow precipitation cloud wind temperature temp humidity sun battery sleep")
SITUATION_WORDS = SENSED_WORDS | _any_of(
    "season time daytime day weekday weekend hour holiday mood companion company social activity motion place "
    "location room city country region device platform network traffic situation context occasion noise meal "
    "home work latitude longitude lat lon lng position"
)
# Known only once the choice is made.
OUTCOME_WORDS = _any_of(
    "played playtime watched watchtime listened dwell duration spent progress completion completed bookmark "
    "skip skips skipped engagement scroll price amount total subtotal revenue cost discount discounts tax vat "
    "tip paid payment quantity qty sales spend fee fees currency coupon refund refunded returned cancelled "
    "canceled rating ratings stars liked disliked clicked purchased bought rewatch impression impressions "
    "modifiers card menge preis betrag cantidad precio"
)
OUTCOME_NAMES = _any_of(
    "reasonend reasonstart endreason endreasontype eventvalue eventvalueinusd viewtime units attributes"
)
# They describe what was chosen, even where the item is something wider, such as the artist.
ITEM_WORDS = _any_of("item product movie film book song video track episode title artist album sku")
PROPERTY_WORDS = {
    "item": _any_of(
        "show series name author authors genre genres category brand publisher manufacturer director directors cast "
        "year pages runtime variant"
    ),
    "user": PERSON_WORDS | _any_of("gender sex age birth birthday birthdate dob occupation nationality"),
}


def words(name: str) -> list[str]:
    """gpsLat, gps_lat and "GPS lat" have the same words."""
    return re.findall(r"[^\W\d_]+", label_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def says(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))
