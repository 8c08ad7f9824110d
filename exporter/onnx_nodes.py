"""Work on lists of ONNX nodes, those inside branches and loops included."""

from collections.abc import Iterable, Iterator

import onnx


def _subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == onnx.AttributeProto.GRAPH]


def read_by(node: onnx.NodeProto) -> Iterator[str]:
    """Its inputs, and the outer values that its subgraphs read."""
    yield from filter(None, node.input)
    for graph in _subgraphs(node):
        own = {each.name for each in graph.input}.union(*(inner.output for inner in graph.node))
        yield from (name for inner in graph.node for name in read_by(inner) if name not in own)


def needed_nodes(nodes: list[onnx.NodeProto], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(read_by(node))
            kept.append(node)
    return kept[::-1]


def without_identities(nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """An Identity is needed only to give out an input, or one value under two names."""
    computed = {name for node in nodes for name in node.output}
    names = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Identity"}
    names = {value: name for value, name in names.items() if value in computed}
    kept = [node for node in nodes if node.output[0] not in names.values()]
    rename(kept, names)
    return kept


def rename(nodes: Iterable[onnx.NodeProto], names: dict[str, str]) -> None:
    for node in nodes:
        for values in (node.input, node.output):
            values[:] = [names.get(value, value) for value in values]
        for graph in _subgraphs(node):
            rename(graph.node, names)
