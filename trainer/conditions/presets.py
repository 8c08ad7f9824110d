"""What each preset stands for, as the options that one could have written in context.toml.

The weather presets share their labels, and so do the motion presets.
"""

from typing import Any

WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def _values(**inputs: list[Any]) -> dict[str, str]:
    return {str(value): label for label, values in inputs.items() for value in values}


_WEATHER = {"max_age_s": 3 * 3600}
_MOTION = {"max_age_s": 600}

OPEN_METEO_CODES = [0, 1, 2, 3, 45, 48, *range(51, 58), *range(61, 70), *range(71, 78), *range(80, 87), *range(95, 100)]

# Open-Meteo's codes, and those of WMO table 4677 from 40 on. 87 to 90 are hail, and 91 to 94 follow a thunderstorm.
WMO = _values(
    storm=[89, 90, *range(95, 100)],
    snow=[*range(70, 79), 85, 86, 93, 94],
    sleet=[68, 69, 79, 83, 84, 87, 88],
    rain=[*range(58, 68), 80, 81, 82, 91, 92],
    drizzle=[*range(50, 58)],
    fog=[*range(40, 50)],
    cloudy=[2, 3],
    clear=[0, 1],
)

PRESETS: dict[str, dict[str, Any]] = {
    "wmo": {**_WEATHER, "values": WMO},
    # "exceptional" says nothing of what the weather is, so it has no label.
    "home_assistant": {
        **_WEATHER,
        "values": _values(
            storm=["lightning", "lightning-rainy", "hail"],
            snow=["snowy"],
            sleet=["snowy-rainy"],
            rain=["rainy", "pouring"],
            fog=["fog"],
            windy=["windy", "windy-variant"],
            cloudy=["cloudy", "partlycloudy"],
            clear=["sunny", "clear-night"],
        ),
    },
    # By range, from each code on. Squalls (771) and tornadoes (781) are filed with the hazes but are storms.
    "openweathermap": {
        **_WEATHER,
        "ranges": {
            200: "storm",
            300: "drizzle",
            400: None,
            500: "rain",
            600: "snow",
            611: "sleet",
            620: "snow",
            700: "fog",
            771: "storm",
            800: "clear",
            802: "cloudy",
            805: None,
        },
    },
    # The order settles states that hold at once: a car at a red light is also stationary, and a runner is ON_FOOT.
    # UNKNOWN (4) and TILTING (5) are no activity. Confidence is 0 to 100 on Android, and 0 (low) to 2 on iOS.
    "android_activity": {
        **_MOTION,
        "min_confidence": 50,
        "values": _values(
            driving=[0, "in_vehicle"],
            cycling=[1, "on_bicycle"],
            running=[8, "running"],
            walking=[7, "walking", 2, "on_foot"],
            still=[3, "still"],
        ),
    },
    "ios_motion": {
        **_MOTION,
        "min_confidence": 1,
        "values": _values(
            driving=["automotive"], cycling=["cycling"], running=["running"], walking=["walking"], still=["stationary"]
        ),
    },
    "temperature": {**_WEATHER, "unit": "C"},
    "part_of_day": {"starts": {"morning": 6, "afternoon": 12, "evening": 18, "night": 22}},
    "weekday": {},
    "weekend": {"days": ["saturday", "sunday"]},
    "season": {},
    "daylight": {},
}

TEMPERATURE_EDGES_C = [0, 10, 20, 30]
TEMPERATURE_RANGE_C = (-90, 70)  # just past the records on Earth; failed sensors report values such as -127
TEMPERATURE_UNITS = {"c": (1.0, 0.0), "f": (1.8, 32.0), "k": (1.0, 273.15)}  # per degree Celsius, and at 0 °C
TEMPERATURE_SPELLINGS = {"c": ["c", "°c", "celsius"], "f": ["f", "°f", "fahrenheit"], "k": ["k", "kelvin"]}

# Degrees of elevation: the end of civil twilight, and sunrise allowing for refraction and the sun's radius.
DAYLIGHT = {-6.0: "twilight", -0.833: "day"}
SEASONS = {3: "spring", 6: "summer", 9: "autumn", 12: "winter"}  # meteorological, from each northern month on
