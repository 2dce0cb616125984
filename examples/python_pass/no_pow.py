from passforge.passes import Graph, Op, Skip, Value, pattern


@pattern("pow")
def no_pow(graph: Graph, op: Op) -> Value:
    """pow(x, 2) -> x * x"""
    if op["y"] != 2:
        raise Skip("the power is not 2")
    [x] = op.operands
    return graph.build("multiply", x, x)
