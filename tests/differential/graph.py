"""A typed graph with concrete inputs, which prints itself as .pfir."""

from dataclasses import dataclass, field

import numpy as np

NUMPY_NAMES = {
    "bool": "?", "i8": "i1", "u8": "u1", "i16": "i2", "i32": "i4", "i64": "i8",
    "f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16",
}  # fmt: skip
DTYPES = {name: np.dtype(code) for name, code in NUMPY_NAMES.items()}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


@dataclass(eq=False)
class Value:
    """`array` holds the elements in this graph's one run. An op's result has none until something evaluates it."""

    name: str
    array: np.ndarray | None = None
    declared: str | None = None  # the type in the text; inference finds those that are left out
    lod: tuple = ()  # the rows at which sequences start and end
    is_array: bool = False  # a tensor array, which never has `array`

    @property
    def shape(self):
        return list(self.array.shape)

    @property
    def rank(self):
        return self.array.ndim

    @property
    def dtype(self):
        return DTYPE_NAMES[self.array.dtype]


@dataclass(eq=False)
class Block:
    arguments: list = field(default_factory=list)
    ops: list = field(default_factory=list)


@dataclass(eq=False)
class Op:
    name: str
    operands: list
    attrs: dict
    results: list
    blocks: list = field(default_factory=list)


def type_text(array, dynamic=()):
    sizes = ",".join("?" if axis in dynamic else str(size) for axis, size in enumerate(array.shape))
    return f"{DTYPE_NAMES[array.dtype]}[{sizes}]"


def literal(name, value):
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return "[" + ", ".join(literal(name, item) for item in value) + "]"
    if isinstance(value, str):
        return value if name.endswith("dtype") else f'"{value}"'
    return repr(float(np.float32(value)) if isinstance(value, float) else value).lower()  # as files hold floats


def elements_text(array):
    if array.dtype.kind == "c":
        return '"' + "".join(f"\\{byte:02X}" for byte in array.tobytes()) + '"'
    if array.dtype.kind == "f":
        return "[" + ", ".join(map(str, array.ravel())) + "]"
    return literal("", array.ravel().astype(np.int64))


def op_lines(op):
    text = ", ".join(f"%{result.name}" for result in op.results) + (" = " if op.results else "") + op.name
    if op.name in ("constant", "weight"):
        text += " " + elements_text(op.results[0].array)
    if op.operands:
        text += "(" + ", ".join(f"%{operand.name}" if operand else "_" for operand in op.operands) + ")"
    if op.attrs:
        text += " {" + ", ".join(f"{name} = {literal(name, value)}" for name, value in op.attrs.items()) + "}"
    if op.results and all(result.declared for result in op.results):
        text += " : " + ", ".join(result.declared for result in op.results)
    for block in op.blocks:
        arguments = ", ".join(
            f"%{each.name}" + (f": {each.declared}" if each.declared else "") for each in block.arguments
        )
        yield text + (f" block({arguments}) {{" if arguments else " block {")
        yield from ("  " + line for inner in block.ops for line in op_lines(inner))
        text = "}"
    yield text


def walk(ops):
    """Each op, and then those in its blocks."""
    for op in ops:
        yield op
        for block in op.blocks:
            yield from walk(block.ops)


def reads(op):
    """The values that an op, or one in its blocks, reads."""
    return [operand for each in walk([op]) for operand in each.operands if operand]


def tensors_of(op):
    """The results that are tensors: neither arrays nor lists."""
    return [result for result in op.results if not result.is_array and op.name != "int_list"]


class Graph:
    def __init__(self):
        self.body = Block()
        self.block = self.body  # where new ops go
        self.count = 0

    def new_value(self, prefix="v", **fields):
        self.count += 1
        return Value(f"{prefix}{self.count}", **fields)

    def op(self, name, /, *operands, results=1, blocks=(), **attrs):
        """Gives the result, or a list if `results` is not 1. None omits an operand, or leaves an attribute out."""
        given = {key: value for key, value in attrs.items() if value is not None}
        made = Op(name, list(operands), given, [self.new_value() for _ in range(results)], list(blocks))
        if name in ("create_array", "array_write", "array_pop", "slice_array"):
            made.results[0].is_array = True
        self.block.ops.append(made)
        return made.results[0] if results == 1 else list(made.results)

    def input(self, array, dynamic=(), lod=()):
        """`dynamic` lists the axes whose sizes the graph does not declare."""
        value = self.new_value("x", array=array, declared=type_text(array, dynamic), lod=tuple(lod))
        attrs = {"name": value.name} | ({"lod_level": 1} if value.lod else {})
        self.body.ops.insert(len(self.inputs()), Op("input", [], attrs, [value]))
        return value

    def constant(self, elements, dtype=None, weight=False):
        array = np.asarray(elements, DTYPES[dtype] if dtype else None)
        value = self.new_value("w" if weight else "c", array=array, declared=type_text(array))
        if weight:
            self.body.ops.insert(len(self.inputs()), Op("weight", [], {}, [value]))
        else:
            self.block.ops.append(Op("constant", [], {}, [value]))
        return value

    def output(self, value):
        self.op("output", value, results=0, name=f"y{len(self.outputs())}")

    def inputs(self):
        return [op.results[0] for op in self.body.ops if op.name == "input"]

    def outputs(self):
        return [op.operands[0] for op in self.body.ops if op.name == "output"]

    def feeds(self):
        """The input arrays by name, in order."""
        return {value.name: value.array for value in self.inputs()}

    def lods(self):
        return {value.name: list(value.lod) for value in self.inputs() if value.lod}

    def remove_dead_ops(self):
        while True:
            ops = list(walk(self.body.ops))
            used = {operand for op in ops for operand in op.operands}
            dead = {op for op in ops if op.results and used.isdisjoint(op.results)}
            if not dead:
                return
            for block in self.blocks():
                block.ops = [op for op in block.ops if op not in dead]

    def blocks(self):
        return [self.body, *(block for op in walk(self.body.ops) for block in op.blocks)]

    def text(self):
        return "pfir 1\n" + "".join(line + "\n" for op in self.body.ops for line in op_lines(op))
