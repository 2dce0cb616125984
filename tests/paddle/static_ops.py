"""Cases made of ops that only legacy programs can be given. Paddle 3 translates those programs to PIR."""

import json
from contextlib import nullcontext

import paddle
import pytest
from judge import LEGACY, export
from op_cases import Cases


def put_feeds_in_order(graph):
    """Legacy feeds lie in reverse, and PIR goes by their order."""
    document = json.loads(graph.read_text())
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    feeds = [op for op in ops if op["#"] == "1.feed"]
    ops[:] = feeds[::-1] + [op for op in ops if op["#"] != "1.feed"]
    graph.write_text(json.dumps(document))


def export_static(folder, edit, *model, **options):
    saved = folder / "model.pdmodel"
    with nullcontext() if LEGACY else paddle.pir_utils.OldIrGuard():
        graph = export(folder, *model, **options)
        program = paddle.static.deserialize_program(saved.read_bytes())
        for op in program.global_block().ops:
            edit(op)
    if LEGACY:
        saved.write_bytes(program.desc.serialize_to_string())
    else:
        saved.unlink()
        translated = paddle.pir.translate_to_pir(program.desc)
        paddle.base.core.serialize_pir_program(translated, str(graph))
        put_feeds_in_order(graph)
    return graph


class StaticCases(Cases):
    """The programs have no weights: every tensor is an input."""

    def as_test(self, check, edit=lambda op: None):
        """`edit` may change each op of the exported program."""

        @pytest.mark.parametrize("name", self.listed)
        def test(name, tmp_path):
            function, inputs, dynamic_axes, lod = self.listed[name]
            graph = export_static(tmp_path, edit, function, inputs, dynamic_axes, lod, **self.export_options)
            check(graph, inputs, lod, **self.checks[name])

        return test
