import pickle
import subprocess
import sys

import attrs

import trdsl
from trdsl.language import ast

TEXT = "A[t] & !B[t-2,t] -> C[t,t+5] 50%"


def used(rule):
    hash(rule), str(rule), list(rule.walk())
    return rule


def test_a_pickled_rule_hashes_as_its_twin_in_another_process():
    check = "import pickle, sys, trdsl; sent = pickle.load(sys.stdin.buffer); "
    check += f"assert sent in set(trdsl.parse({TEXT!r}))"
    sent = pickle.dumps(used(trdsl.parse(TEXT)[0]))
    subprocess.run([sys.executable, "-c", check], input=sent, check=True)


def test_a_changed_copy_keeps_nothing_of_the_original():
    def renamed(part):
        return ast.Name("D") if part == ast.Name("B") else part.rebuilt(renamed)

    rule = used(trdsl.parse(TEXT)[0])
    changed = attrs.evolve(renamed(rule), confidence=None)
    [expected] = trdsl.parse("A[t] & !D[t-2,t] -> C[t,t+5]")
    assert (str(changed), hash(changed)) == (str(expected), hash(expected))
    assert list(changed.walk()) == list(expected.walk())
    assert str(rule) == TEXT
