"""When each event happened, counted back from the last one, and how alike two moments are."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from runtime.bundle.timing import WEEK_SLOT_S, WEEK_SLOTS
from runtime.context.clock import DAY_S
from trainer.contract import History
from trainer.rows import sum_of_later

UNKNOWN_GAP_S = 3_600.0
HABIT_PULL = 1.0  # no log has enough absences to teach that habits come first after one, so that is fixed
WEEK_TERMS = 8


class Timeline(NamedTuple):
    """[B, E]. No gap counts for more than the longest pause, so an absence or a wrong clock does not age a history."""

    present: Tensor
    gap_s: Tensor
    age_s: Tensor
    events_ago: Tensor

    @classmethod
    def of(cls, history: History, longest_pause_s: float) -> "Timeline":
        present = (history.uses > 0).float()
        gap_s = torch.where(history.gaps_s.isnan(), UNKNOWN_GAP_S, history.gaps_s).clamp(min=0, max=longest_pause_s)
        return cls(present, gap_s, sum_of_later(gap_s), sum_of_later(present))


def log_pause(pause_s: Tensor) -> Tensor:
    """0 at a quarter of an hour."""
    return (pause_s * (1 / 900) + 1 / 300).log()


def week_table() -> Tensor:
    """For each week slot: 1, then waves of a day, half a day and a week, then ±1 for the weekend. Row 0 is zeros.

    The product of two rows' waves is the cosine of the time between them.
    """
    days = (torch.arange(WEEK_SLOTS) + 0.5) * WEEK_SLOT_S / DAY_S
    waves = [wave(2 * math.pi * days / period) for period in (1, 0.5, 7) for wave in (torch.cos, torch.sin)]
    table = torch.stack([torch.ones_like(days), *waves, torch.where(days >= 5, 1.0, -1.0)], 1)
    return torch.cat([torch.zeros_like(table[:1]), table])
