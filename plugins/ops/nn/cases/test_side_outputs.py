"""The side outputs of the normalising layers, against Paddle."""

from op_cases import check_model, floats, legacy_outputs
from static_ops import StaticCases

static_case = StaticCases(clip_extra=False)  # or the exporter drops these outputs


def layer(kind, attrs, *slots):
    def outputs(x, *affine):
        inputs = dict(zip(("X", "Scale", "Bias"), (x, *affine), strict=False))
        return legacy_outputs(kind, inputs, attrs, **dict.fromkeys(slots, "float32"))

    return outputs


X, AFFINE = floats(2, 4, 3, 4), (floats(4), floats(4))
static_case("layer_norm", layer("layer_norm", {"begin_norm_axis": 3}, "Y", "Mean", "Variance"), X, *AFFINE)
static_case("group_norm", layer("group_norm", {"groups": 2}, "Y", "Mean", "Variance"), X, *AFFINE)
static_case("instance_norm", layer("instance_norm", {}, "Y", "SavedMean", "SavedVariance"), X, *AFFINE)
static_case("norm", layer("norm", {"axis": 1}, "Out", "Norm"), X)
static_case("lrn", layer("lrn", {"n": 3, "alpha": 0.5}, "Out", "MidOut"), X)


def keep_divisor(op):
    """In test mode, which the exporter sets, Paddle leaves it unwritten."""
    if op.type == "norm":
        op.desc._set_attr("is_test", False)


test_static_op = static_case.as_test(check_model, keep_divisor)
