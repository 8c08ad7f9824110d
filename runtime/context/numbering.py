"""Conditions are numbered from 1 through the labels of every dimension in order. 0 is a missing condition."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any


def first_conditions(spec: Mapping[str, Any]) -> list[int]:
    """The number of each dimension's first label."""
    return list(accumulate((len(dimension["labels"]) for dimension in spec["dimensions"]), initial=1))[:-1]


def condition_labels(spec: Mapping[str, Any]) -> dict[int, tuple[str, str]]:
    """Each condition's dimension and label."""
    return {
        condition: (dimension["name"], label)
        for dimension, first in zip(spec["dimensions"], first_conditions(spec), strict=True)
        for condition, label in enumerate(dimension["labels"], first)
    }
