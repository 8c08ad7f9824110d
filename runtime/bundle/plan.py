"""A bundle's thresholds for choosing among its graphs."""

from typing import Any, NamedTuple

TOP = 10  # the k that a shortlist was measured for
READY_DEPTH = 14  # the rows that `ready` gives, so that a few may be ruled out
SCORED_PER_SCANNED = 16  # scoring one item costs about as much as scanning this many
CLUSTER_DEPTH = 5 * TOP  # clusters hold the best few items, and miss some of those further down


class Thresholds(NamedTuple):
    """The entries of the manifest's `plan` that a request reads."""

    shortlist: int
    deep_shortlist: int
    scan_room: int
    scan_depth: int
    filter_from: int
    ready_from: int = 0
    ready_until: int = 0

    @classmethod
    def of(cls, plan: dict[str, Any], items: int) -> "Thresholds":
        """Worked out from the plan's sizes, where it does not state them. Version 1 stated none."""
        shortlist, clustered = plan.get("shortlist", 0), "probes" in plan
        scan_room = (plan["probes"] - 1) * plan["block"] if clustered else items if shortlist else 0
        derived = cls(
            shortlist,
            shortlist,
            scan_room,
            CLUSTER_DEPTH if clustered else items,
            items // SCORED_PER_SCANNED if shortlist else items,
        )
        return derived._replace(**{name: plan[name] for name in cls._fields if name in plan})

    def size(self, k: int, *, is_deep: bool) -> int:
        """A request that rules items out is deep: the listed items cannot be counted on to fill its list."""
        return max((self.deep_shortlist if is_deep else self.shortlist) * max(k, TOP) // TOP, 1)

    def can_scan(self, size: int, banned: int, depth: int) -> bool:
        return size + banned <= self.scan_room and depth <= self.scan_depth

    def should_filter(self, size: int, candidates: int) -> bool:
        return candidates > max(4 * size, self.filter_from)
