"""Allen's thirteen relations, as the comparisons that they are short for."""

from trdsl.language import ast

_MEANINGS = {
    "before": [("end", "<", "start")],
    "meets": [("end", "==", "start")],
    "overlaps": [("start", "<", "start"), ("end", ">", "start"), ("end", "<", "end")],
    "starts": [("start", "==", "start"), ("end", "<", "end")],
    "during": [("start", ">", "start"), ("end", "<", "end")],
    "finishes": [("start", ">", "start"), ("end", "==", "end")],
    "equals": [("start", "==", "start"), ("end", "==", "end")],
}
INVERSES = {
    "after": "before",
    "met_by": "meets",
    "overlapped_by": "overlaps",
    "started_by": "starts",
    "contains": "during",
    "finished_by": "finishes",
}
RELATIONS = (*_MEANINGS, *INVERSES)


def meaning(relation: ast.Relation) -> tuple[str, str, list[tuple[str, str, str]]]:
    """Two variables, and triples of a part of the first, an operator, and a part of the second."""
    name, a, b = relation.relation, relation.left, relation.right
    return (b, a, _MEANINGS[INVERSES[name]]) if name in INVERSES else (a, b, _MEANINGS[name])


def comparisons(relation: ast.Relation) -> list[ast.Compare]:
    a, b, triples = meaning(relation)
    return [
        ast.Compare(operator, ast.Part(a, of_a), ast.Part(b, of_b), span=relation.span)  # type: ignore[arg-type]
        for of_a, operator, of_b in triples
    ]
