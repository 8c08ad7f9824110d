"""Decides how a request finds its candidates, by measuring recall against the exact network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from exporter.clusters import BLOCK, cluster_order
from exporter.queries import query_vectors, sample_requests
from exporter.ready import Ready, choose_ready, whole_ready
from exporter.recall import shortlist_ranks
from exporter.scan_table import ScanTable
from runtime.bundle.plan import Thresholds
from trainer.contract import Items
from trainer.scoring import Scorer

TINY_CATALOGUE = 64  # scoring every item is cheaper than choosing some
CLUSTERS_FROM = 20_000
SHORTLIST_RECALL, CLUSTER_RECALL = 0.995, 0.99
MIN_SHORTLIST, MIN_PROBES = 16, 8
FIT_QUERIES, ROUTER_QUERIES, MEASURED_QUERIES = 512, 2_048, 512
CHUNK = 64 * BLOCK


@dataclass(frozen=True)
class Plan:
    order: Tensor  # the model's number of the item in each of the bundle's rows
    shortlist: ScanTable | None = None  # in the bundle's order; its product with a query approximates the network
    size: int = 0  # for a plain request
    deep_size: int = 0  # for one that rules items out, where the user's own cannot be counted on to fill the list
    recall: float = 1.0
    nearness: float = 0.0  # its weight beside the first score
    ready: Ready | None = None
    router: ScanTable | None = None  # the same for each block's best item
    probes: int = 0
    cluster_recall: float = 1.0

    def safer(self) -> "Plan":
        """With twice the candidates, all chosen in the request's own context."""
        return replace(self, size=2 * self.size, deep_size=2 * self.deep_size, ready=None)

    def describe(self) -> dict[str, Any]:
        sizes, items = self._sizes(), len(self.order)
        thresholds = Thresholds.of(sizes, items)
        if ready := self.ready:
            sizes |= {"in_advance": ready.size or items, "enough_listed": ready.enough_listed}
            until = thresholds.scan_room - ready.size if ready.size else items + 1
            thresholds = thresholds._replace(ready_from=ready.least_listed, ready_until=until)
        return sizes | thresholds._asdict()

    def _sizes(self) -> dict[str, Any]:
        if self.shortlist is None:
            return {"kind": "exact"}
        shortlist = {"kind": "shortlist", "shortlist": self.size, "deep_shortlist": self.deep_size}
        shortlist |= {"shortlist_recall": round(self.recall, 4)}
        clusters = {"kind": "clusters", "block": BLOCK, "probes": self.probes}
        return shortlist | clusters | {"cluster_recall": round(self.cluster_recall, 4)} if self.router else shortlist


def choose_plan(scorer: Scorer, *, quantised: bool) -> Plan:
    count = len(scorer.ranking.bias)
    order = torch.arange(count)
    if count <= TINY_CATALOGUE:
        return Plan(order, ready=whole_ready(scorer))
    queries = query_vectors(scorer, sample_requests(scorer, ROUTER_QUERIES))
    shortlist = _fit_shortlist(scorer, queries[:FIT_QUERIES])
    if count >= CLUSTERS_FROM:
        order = cluster_order(shortlist, queries)
    else:  # top-k is quickest when the likely winners come first
        order = torch.addmv(shortlist.bias, shortlist.vector, queries.mean(0)).argsort(descending=True, stable=True)
    shortlist = shortlist.at(order)
    table = ScanTable.of(shortlist, queries, quantised=quantised)

    found = shortlist_ranks(scorer, sample_requests(scorer, MEASURED_QUERIES), table, order, count < CLUSTERS_FROM)
    ready = choose_ready(scorer, found)
    of_others = found.plain[found.listed < ready.least_listed] if ready else found.plain
    size, _ = _enough(of_others if len(of_others) else found.plain, SHORTLIST_RECALL, MIN_SHORTLIST)
    deep_size, recall = _enough(found.new_only, SHORTLIST_RECALL, size)
    if 2 * size > count and not (ready and ready.size):
        return Plan(order, ready=ready)
    plan = Plan(order, table, size, deep_size, recall, found.nearness, ready)
    if count < CLUSTERS_FROM:
        return plan
    router = ScanTable.of(_fit_router(shortlist, queries), queries, quantised=quantised)
    block_ranks = router.scores(found.queries).argsort(1, descending=True).argsort(1).gather(1, found.rows // BLOCK)
    probes, cluster_recall = _enough(block_ranks * found.needs_scan, CLUSTER_RECALL, MIN_PROBES)
    if 3 * probes * BLOCK > count:  # copying blocks costs about twice what scanning them does
        return plan
    return replace(plan, router=router, probes=probes, cluster_recall=cluster_recall)


def _chunks(items: Items) -> Iterator[Items]:
    return map(Items, items.vector.split(CHUNK), items.bias.split(CHUNK))


def _least_squares(queries: Tensor, items: Items, scores: Callable[[Items], Tensor]) -> Items:
    """The linear function of the query that comes closest to each column of `scores`."""
    solver = torch.linalg.pinv(functional.pad(queries, (0, 1), value=1.0).double(), rtol=1e-6).float()
    solution = torch.cat([(solver @ scores(chunk)).T for chunk in _chunks(items)])
    return Items(solution[:, :-1].contiguous(), solution[:, -1].contiguous())


def _fit_shortlist(scorer: Scorer, queries: Tensor) -> Items:
    # Noise reaches the directions that new users will take and the training users do not.
    spread = queries.std(0).square().mean().sqrt().clamp(min=1e-2)
    queries = queries + 0.2 * spread * torch.randn(queries.shape, generator=torch.Generator().manual_seed(0))
    some = scorer.ranking.at(torch.linspace(0, len(scorer.ranking.bias) - 1, 1_024).long())
    level = scorer.first_scores(queries, some).mean(1, keepdim=True)  # the same for every item, so it ranks nothing
    return _least_squares(queries, scorer.ranking, lambda chunk: scorer.first_scores(queries, chunk) - level)


def _fit_router(shortlist: Items, queries: Tensor) -> Items:
    def best_in_block(chunk: Items) -> Tensor:
        scores = functional.linear(queries, *chunk)
        padded = functional.pad(scores, (0, -len(chunk.bias) % BLOCK), value=-torch.inf)
        return padded.view(len(queries), -1, BLOCK).amax(2)

    return _least_squares(queries, shortlist, best_in_block)


def _enough(ranks: Tensor, recall: float, least: int) -> tuple[int, float]:
    """The smallest multiple of 4 that keeps this share of the ranks, and the share that it keeps."""
    size = max((int(ranks.float().quantile(recall, interpolation="higher")) + 4) // 4 * 4, least)
    return size, float((ranks < size).float().mean())
