"""The libraries that a request is timed against. Neither reads a context."""

from collections.abc import Iterator

import faiss
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from benchmarks.timing import Route
from trainer.contract import Items
from trainer.data.histories import Histories

K = 10
RECALL = 0.97
TIE = 1e-5
QUICK_TO_INDEX = 200_000  # items; beyond this an HNSW graph takes minutes to build

Vectors = NDArray[np.float32]


def als_routes(histories: Histories, users: list[int]) -> dict[str, Route]:
    """One iteration is enough, since only `recommend` is timed. Its filter on liked items is our new_only."""
    shape = len(histories.log.users), len(histories.log.items)
    matrix = csr_matrix((histories.pair_events.astype(np.float32), histories.pair_item, histories.pair_start), shape)
    als = AlternatingLeastSquares(factors=32, iterations=1, num_threads=1, random_state=0)
    als.fit(matrix, show_progress=False)
    liked = {user: matrix[user] for user in set(users)}
    return {
        "implicit ALS": Route(als.recommend, [(user, None, K, False) for user in users]),
        "implicit ALS, liked items filtered": Route(als.recommend, [(user, liked[user], K, True) for user in users]),
    }


def faiss_routes(
    items: Items, queries: Vectors, tuning_queries: int, thorough: bool
) -> Iterator[tuple[str, Route, float]]:
    """The flat index, then each other one at its least effort that reaches the recall. Name, route and recall.

    The bias is one more coordinate. Centring the items keeps every ranking, and helps the indexes to part them.
    """
    vectors = np.column_stack([items.vector.numpy(), items.bias.numpy()])
    vectors -= vectors.mean(0)
    queries = np.column_stack([queries, np.ones(len(queries), np.float32)])
    arguments, tuning = [(query[None], K) for query in queries], queries[:tuning_queries]

    flat = _index("Flat", vectors)
    tenth = flat.search(tuning, K)[0][:, -1:]
    yield "faiss Flat", Route(flat.search, arguments), 1.0

    root = len(vectors) ** 0.5
    kinds = [f"IVF{round(2 * root)},Flat"]
    if thorough or len(vectors) <= QUICK_TO_INDEX:
        kinds += [f"IVF{round(root / 2)},Flat", "HNSW16"]
    for kind in kinds:
        index = _index(kind, vectors)
        setting, most = ("nprobe", index.nlist) if kind.startswith("IVF") else ("efSearch", 2_048)
        for effort in np.unique(np.geomspace(1, most, 32).round().astype(int)).tolist():
            faiss.ParameterSpace().set_index_parameter(index, setting, effort)
            recall = float((index.search(tuning, K)[0] >= tenth - TIE).mean())
            if recall >= RECALL:
                break
        yield f"faiss {kind}, {setting} {effort}", Route(index.search, arguments), recall


def _index(kind: str, vectors: Vectors) -> faiss.Index:
    index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    if kind.startswith("IVF"):
        index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    index.train(vectors)
    index.add(vectors)
    return index
