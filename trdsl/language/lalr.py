"""Running Lark's tables over a statement's tokens. The trees are those that Lark would build.

A tree holds the places of tokens and not their text, so statements of one shape can share it.
"""

from collections.abc import Sequence
from typing import Any

from trdsl_grammar import tables


class Tree:
    """`data` names a rule of the grammar, or a token's kind. An absent option is a None child."""

    __slots__ = ("children", "data", "first", "last")
    __match_args__ = ("data", "children")

    def __init__(self, data: str, children: list[Any], first: int, last: int) -> None:
        self.data, self.children, self.first, self.last = data, children, first, last


class Stuck(Exception):
    """The token at `index` is none of those that were `expected`."""

    def __init__(self, index: int, expected: set[str]) -> None:
        self.index, self.expected = index, expected


def tree_of(kinds: Sequence[str]) -> Tree:
    grammar = tables()
    states, productions = grammar["states"], grammar["productions"]
    accept = states[grammar["accept"]]
    # `state` is the newest, and `below` holds the state that each of `values` was read in.
    state = states[0]
    below: list[dict[str, int]] = []
    values: list[Any] = []
    for index, kind in enumerate([*kinds, "$END"]):
        try:
            while (action := state[kind]) < 0:
                symbol, length, name, sources = productions[~action]
                if name:
                    parts = values[-length:]
                    children: list[Any] = []
                    for at in sources:
                        if at is None:
                            children.append(None)
                        elif at >= 0:
                            children.append(parts[at])
                        elif children:
                            children += parts[~at].children
                        else:
                            # Reusing the list keeps a long repetition linear.
                            children = parts[~at].children
                    values[-length:] = (Tree(name, children, parts[0].first, parts[-1].last),)
                    del below[len(values) :]
                state = states[below[-1][symbol]]
        except KeyError:
            if state is accept:
                break
            raise Stuck(index, {*state}) from None
        below.append(state)
        values.append(Tree(kind, [], index, index))
        state = states[action]
    tree: Tree = values[0]
    return tree
