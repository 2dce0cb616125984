"""Makes a failing graph and its route smaller, one edit at a time, for as long as they fail in the same way."""

import copy

from case import Case, check_case
from graph import tensors_of, type_text, walk

MOST_TRIALS = 400
LEAVES = ("input", "constant", "weight", "output", "yield")


def case_of(graph, route):
    return Case(graph.text(), graph.feeds(), graph.lods(), route)


def replace_uses(graph, old, new):
    for op in walk(graph.body.ops):
        op.operands = [new if operand is old else operand for operand in op.operands]


def known(op):
    return [result for result in tensors_of(op) if result.array is not None]


# Each edit takes a graph and one of its ops, and says whether it applied.


def keep_only_result(graph, op):
    if op not in graph.body.ops or op.name in LEAVES or not known(op) or graph.outputs() == known(op):
        return False
    set_outputs(graph, known(op))
    return True


def keep_only_output(graph, op):
    if op.name != "output" or len(graph.outputs()) == 1:
        return False
    set_outputs(graph, op.operands)
    return True


def drop_output(graph, op):
    if op.name != "output" or len(graph.outputs()) == 1:
        return False
    set_outputs(graph, [each.operands[0] for each in graph.body.ops if each.name == "output" and each is not op])
    return True


def set_outputs(graph, values):
    graph.body.ops = [op for op in graph.body.ops if op.name != "output"]
    for value in values:
        graph.output(value)


def make_input(graph, op, dynamic=False):
    if op.name in LEAVES or not known(op):
        return False
    for result in known(op):
        replace_uses(graph, result, graph.input(result.array, range(result.rank * dynamic), result.lod))
    return True


def make_dynamic_input(graph, op):
    return make_input(graph, op, dynamic=True)


def make_constant(graph, op):
    if op.name in LEAVES or len(known(op)) != 1:
        return False
    replace_uses(graph, known(op)[0], graph.constant(known(op)[0].array, weight=True))
    return True


def bypass(graph, op):
    results = known(op)
    for operand in op.operands if len(results) == 1 else ():
        if operand and operand.array is not None and type_text(operand.array) == type_text(results[0].array):
            replace_uses(graph, results[0], operand)
            return True
    return False


def inline(graph, op, index=0):
    """A branch's block, or a loop's first round, takes the op's place."""
    if len(op.blocks) <= index:
        return False
    block, outer = op.blocks[index], next(block for block in graph.blocks() if op in block.ops)
    for argument, initial in zip(block.arguments, op.operands[1:], strict=True):
        replace_uses(graph, argument, initial)
    for result, yielded in zip(op.results, block.ops[-1].operands[op.name == "while" :], strict=True):
        replace_uses(graph, result, yielded)
    position = outer.ops.index(op)
    outer.ops[position : position + 1] = block.ops[:-1]
    return True


def inline_else(graph, op):
    return inline(graph, op, 1)


def declare_sizes(graph, op):
    if op.name != "input" or "?" not in op.results[0].declared:
        return False
    op.results[0].declared = type_text(op.results[0].array)
    return True


EDITS = (
    keep_only_output, drop_output, keep_only_result, inline, inline_else, make_input, make_dynamic_input, bypass,
    make_constant, declare_sizes,
)  # fmt: skip


def shorter_routes(route, passes):
    *steps, end = route
    for index in range(len(steps) - (end == "reader")):
        yield (*steps[:index], *steps[index + 1 :], end)
    if end != "reference":
        yield (*steps, "reference")
    if end.startswith("tuned"):
        yield (*steps, "pass:default", "reference")
    if "pass:default" in steps:
        yield from (tuple(f"pass:{name}" if step == "pass:default" else step for step in route) for name in passes)


class Shrinker:
    def __init__(self, product, graph, route, outcome):
        self.product, self.graph, self.route, self.outcome = product, graph, route, outcome
        self.trials = MOST_TRIALS // (20 if outcome.kind == "hangs" else 1)

    def still_fails(self, graph, route):
        """Keeps them if so."""
        if self.trials <= 0:
            return False
        self.trials -= 1
        outcome = check_case(self.product, case_of(graph, route), graph)
        if outcome.kind == self.outcome.kind:
            self.graph, self.route, self.outcome = graph, route, outcome
        return outcome.kind == self.outcome.kind

    def try_edit(self, edit, position):
        graph = copy.deepcopy(self.graph)
        if not edit(graph, list(walk(graph.body.ops))[position]):
            return False
        graph.remove_dead_ops()
        smaller = cost(graph) < cost(self.graph)
        return smaller and bool(graph.inputs()) and self.still_fails(graph, self.route)

    def shrink(self, passes):
        while any(self.still_fails(self.graph, route) for route in shorter_routes(self.route, passes)):
            pass
        self.try_edit(lambda graph, op: True, 0)
        progress = True
        while progress and self.trials > 0:
            progress = False
            for edit in EDITS:
                position = 0
                while position < len(list(walk(self.graph.body.ops))):
                    applied = self.try_edit(edit, position)
                    progress, position = progress or applied, position + (not applied)
        return case_of(self.graph, self.route), self.outcome


def cost(graph):
    ops = list(walk(graph.body.ops))
    dynamic = sum("?" in value.declared for value in graph.inputs())
    return sum(op.name not in LEAVES for op in ops), len(ops), dynamic
