"""Forms that a reader gets wrong only for some data or sizes, so that samples of them are often right by luck.

Each was seen to be wrong. The sweep excludes them without a trial. The key names the ops, or is * for all.
"""

from sweep.forms import parse

BLENDS = "linear_interp bilinear_interp trilinear_interp"
INTEGERS = "i16|i32|i64|i8|u8"
FLOAT_X = "x.dtype=f16|f32|f64"
RESIZE_OPERANDS = ["scale_tensor.source=computed|constant", "out_size.source=computed|constant scale.length=1|more"]
WINDOWS = "conv2d depthwise_conv2d conv3d unfold pool2d pool3d max_pool2d_with_index max_pool3d_with_index"
ARITHMETIC = "add subtract multiply divide elementwise_pow maximum minimum"
EVERY_READER = {"sum mean max min prod all any amax amin logsumexp frobenius_norm flip reverse": ["axis.repeated=true"]}
EVERY_PADDLE = {
    "unique unique_consecutive": ["axis=negative"],  # which corrupts the heap
    "where": ["broadcast=both"],
    "equal_all masked_select cross_entropy_with_softmax": ["same_rank=false"],
    "put_along_axis": ["values.match=false", "index.spans=false", "reduce=mean"],  # It reads past its operands.
    "argmax argmin": ["x.rank=0|more"],
    "cumprod logcumsumexp": ["x.rank=0"],
    "linear_interp trilinear_interp": ["ratio=rounded"],
    "bilinear_interp": ["collapses=surely scale.length=1|more"],
    "nearest_interp": ["x.dtype=u8"],
    "cumsum cumprod logcumsumexp": ["exclusive=true single=true"],  # A single element is copied.
    "prelu": ["same_rank=false mode=element"],
    "p_norm": ["porder=negative|positive x.dtype=f64"],  # The root's exponent is rounded to a float.
    "dist": ["p=negative|positive x.dtype=f64"],
    "full_like": ["dtype=none x.dtype=i16|i8"],
    "set_value set_value_grad": ["window=empty"],  # It refuses bounds that have crossed.
    "lstsq": ["a.rank=3|4|5|6|more"],  # A batch of one loses its axes.
    "svdvals": ["x.rank=3|4|5|6|more"],  # So does a single value.
    # The gradient of a broadcast is summed in float16, and fails for some axes of size 1.
    "set_value_grad": ["value.dtype=f16", "value.rank=2|3|4|5|6"],
}
BEFORE_3_3 = {
    **EVERY_PADDLE,
    "heaviside": ["broadcast=both|first"],
    "equal not_equal": ["x.dtype=f64"],  # It takes numbers within 1e-8 for equal.
}
# It runs in place where nothing else reads its operand, and overwrites each element before adding it.
IN_PLACE_SCANS = {"cumsum": ["exclusive=true reverse=false"]}
INTERMITTENT = {
    "paddle-2.6": {
        **BEFORE_3_3,
        # It takes a size of 0 for an unknown one.
        "bitwise_xor floor_divide logical_and multiply remainder": ["broadcast=both|first|later result.shape=empty"],
        # It refuses bounds that cross at run time.
        "set_value_grad": [*EVERY_PADDLE["set_value_grad"], "starts.source=computed", "ends.source=computed"],
        # With its new axes, the window has more than 6.
        "set_value": ["none_axes.length=2|3|4|5|6 x.rank=5", "none_axes.length=3|4|5|6 x.rank=4"],
    },
    "paddle-3.0": {**BEFORE_3_3, **IN_PLACE_SCANS, "sum": ["x.dtype=f16"]},
    "paddle-3.3": {**EVERY_PADDLE, **IN_PLACE_SCANS},
    "openvino": {
        # An activation that is fused from its arithmetic loses the axes that its constants add.
        ARITHMETIC: ["constant.rank=higher"],
        "full": ["converts=true value.source=computed"],  # It keeps the value's dtype.
        # A factor is moved into the filter if it fits that, whatever axis it runs along.
        "conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose": ["x.scaled=true"],
        # The result has another rank or dtype, on which later ops fail.
        "floor_divide remainder pow elementwise_pow full_like p_norm tile": ["result.rank=0"],
        "logical_not": [f"x.dtype=f16|f32|f64|{INTEGERS}"],
        "one_hot": ["dtype=f16|f64|i32|i64", "x.rank=0"],
        "tile": [
            "repeats.to_rank=fewer|more",
            "one_channel=true x.shape=dynamic",  # It mistakes the layout.
            "repeats.source=computed|list x.rank=4|5|6|more",  # It writes nothing if over three axes repeat.
        ],
        "tile expand expand_as": [
            "x.layout=ambiguous x.shape=dynamic",
            "result.rank=5|6|more x.layout=ambiguous x.rank=4",
            "result.rank=6|more x.layout=ambiguous x.rank=5",
        ],
        # A norm or softmax is fused as if its reduction kept its axes, and a PReLU as if its slopes were by channel.
        "sum mean max p_norm": ["regains_rank=true"],
        "multiply": ["slopes.rank=1"],
        "linear_interp": RESIZE_OPERANDS,
        "linspace": ["dtype=f64"],
        "layer_norm group_norm": ["x.dtype=f16"],
        "full full_like": ["dtype=f16|none range=wide"],
        "multiclass_nms3": ["rois_num.source=absent scores.rank=2", "nms_top_k.limits=true scores.rank=2"],
        "multiclass_nms3 matrix_nms generate_proposals": ["scores.source=constant"],  # A constant cannot be dynamic.
        "sum mean max min prod all any": ["x.rank=0"],  # which fails when it is merged with an earlier one
        "*": ["result.rank=more result.shape=dynamic"],
        # Equal elements come in another order once a row fills a vector register.
        "argmax argmin": ["row=contiguous"],
        "topk": ["ties=heap|partition|position", "sorted=false"],
        # Positions are rounded otherwise, or come from the ratio of the sizes.
        "nearest_interp": ["ratio=fraction|rounded|unknown", "align_corners=true"],
        BLENDS: ["ratio=rounded", "align_corners=false align_mode=0 collapses=maybe|surely"],
        "bicubic_interp": ["ratio=rounded", "align_corners=false collapses=maybe|surely"],
        "pool2d pool3d": [
            "exclusive=false padding=uneven|unknown pooling_type=avg",
            "ceil_mode=false overhang=some",
            "exclusive=false overhang=some|unknown pooling_type=avg",
        ],
        "pool2d": ["adaptive=true kernel.order=ascending"],  # taken for global if the height is 1
        "pool3d max_pool2d_with_index max_pool3d_with_index": ["tiling=even|uneven|unknown"],
        "conv2d_transpose depthwise_conv2d_transpose": ["padding_algorithm=SAME", "output_size.length=2"],
        "conv2d depthwise_conv2d": ["filter.exceeds=true"],
        WINDOWS: ["may_exceed=true"],  # The result is empty if a window does exceed the image.
        "conv2d": ["padding=even|uneven pointwise=true"],  # Its stride moves to earlier ops, in spite of the padding.
        # A maximum and a minimum become one clamp, which broadcasts nothing.
        "maximum minimum": ["x.source=constant broadcast=both|later", "y.source=constant broadcast=both|first"],
        # A fused constant is applied along the wrong axis.
        "sum mean max min prod": ["axes.place=first|last epilogue=columns|vector x.rank=3"],
        "p_norm": ["asvector=true", "epilogue=columns|vector x.rank=3", "x.rank=1"],  # the last for its abs
        "matmul": [
            "epilogue=tensor|vector transpose_y=true y.source=constant",
            "epilogue=columns|tensor|vector y.rank=1",
            "batches=broadcast x.shape=dynamic y.rank=3 y.source=constant",
            "x.rank=2 x.shape=dynamic y.rank=3 y.source=constant",
            "epilogue=columns x.source=constant y.shape=dynamic",
            "epilogue=columns one_column=true y.source=constant",  # It loses the bias.
        ],
        # Integers are rounded, not truncated or made floats.
        "exp mean": [f"x.dtype={INTEGERS}"],
        "divide floor_divide": ["x.dtype=i8|u8"],
        # Broadcasts of dynamic dimensions, and of constants that were folded.
        "floor_divide where": ["broadcast=both|first|later", "result.shape=empty"],
        # A constant of one element loses its axes, and the other choice then does not broadcast to it.
        "where": ["result.rank=0", "x.dtype=bool", "single=true x.rank=2|3|4|5|6 x.source=constant"],
        "take_along_axis": ["index.spans=false"],
        # Another tensor that must be converted may overwrite the branch's result.
        "select_input": ["choices.dtype=f64 result.shape=dynamic"],
        "strided_slice slice reshape stack matmul": ["x.shape=empty", "result.shape=empty"],
        # Doubles are kept as floats.
        "floor ceil": ["x.dtype=f64"],
        # Integers go through float32, which loses digits beyond 2^24, and narrow ones saturate.
        "sum prod max min remainder pow elementwise_pow matmul": [f"x.dtype={INTEGERS}"],
        "add subtract multiply": ["x.dtype=i16|i8|u8"],
        # It drops the op after any arithmetic on sizes, and moves it before a concat that others read too.
        "abs": ["x.rank=1"],
        "atan2": ["origin=true"],
        "tanh": ["after_attention=true clipped=false"],  # Its attention kernel takes in a mish, and lacks that.
        "softmax": ["single=true"],  # which crashes its attention kernel
        # These always fail, and would take the blame from the forms with a tensor of variances.
        "box_coder": ["prior_box_var.source=absent variance.length=0", "code_type=encode_center_size"],
        "transpose": ["equal_heads=true"],  # which its attention kernel skips
        # It loses static sizes after a loop, a branch or a computed reshape, and then cannot tell which axes are 1.
        "squeeze": ["may_keep=true", "keeps=true", "axes.length=0"],
        "roi_align": ["images=dynamic", "boxes.width=dynamic"],
        "rnn": ["lengths.source=computed|constant"],
        "prior_box": ["result.shape=dynamic", "offset=0|positive", "step_h=positive", "step_w=positive"],
    },
    "lite": {
        # Kernels that know only some patterns of sizes.
        "equal not_equal less_than less_equal greater_than greater_equal where": [
            "possible_broadcast=other",
            "result.shape=empty",
        ],
        "logical_and logical_or logical_xor": ["possible_broadcast=other|scalar"],
        "sum mean max min prod": ["x.rank=0|5|6|more"],
        "all any": ["axis.length=0|2|3|4|5|6|more", "x.rank=5|6|more"],
        "matmul": ["x.rank=1", "y.rank=1", "batches=broadcast", "batches.may_differ=true"],
        "p_norm": ["x.rank=1", "result.rank=0", "asvector=true"],
        "split": ["axis.source=computed", "sections=negative"],
        "pad3d": ["paddings=negative", "mode=constant pad_value=negative|positive"],
        "full": ["converts=true value.source=computed"],
        # It drops one that does nothing by renaming its operand, which a loop then no longer writes.
        "dropout": ["x.rank=1", "mode=upscale_in_train"],
        "one_hot one_hot_v1": ["allow_out_of_range=true"],
        "topk": ["ties=partition|position", "sorted=false", f"x.dtype={INTEGERS}"],
        "strided_slice": ["ends=negative steps=more"],
        "slice": ["crossed=true"],  # It allocates a negative size.
        "crop": ["shape=negative", "shape.source=computed|list"],
        "gather": ["axis.source=computed"],
        "argmax": ["flatten=true"],
        "unsqueeze": ["axes.source=computed|list"],
        "set_value": ["value.outranks=true", "window=empty"],
        "yolo_box": ["grid=oblong|unknown"],
        "softmax": ["axis.place=first|inner"],  # It subtracts the largest of all the rows, and underflows.
        "conv2d_transpose": ["groups=more"],  # A depthwise one's last pixels were seen to depend on the heap.
        "conv2d depthwise_conv2d": [
            "filter.exceeds=true",
            "may_exceed=true",
        ],  # Its direct kernels read past the image.
        "tanh": ["clipped=false"],  # Its exponential overflows.
        "log_softmax": [FLOAT_X],  # Paddle holds each element within 64 of the largest.
        # It takes the logarithm of a negative base.
        "pow": ["x.dtype=f32"],
        # It subtracts, so infinities differ.
        "equal not_equal": ["x.dtype=f32"],
        # Ties are rounded otherwise.
        "grid_sample": ["mode=nearest", "align_corners=true padding_mode=reflection"],
    },
    "paddle2onnx": {
        # Integers go through float32, which loses digits beyond 2^24, and numbers through int32 before a test for 0.
        "scale clip pow floor_divide": [f"x.dtype={INTEGERS}"],
        "add_n": [f"xs.dtype={INTEGERS}"],
        "all any": [f"x.dtype=f16|f32|f64|{INTEGERS}"],
        # ONNX's NMS has none of these, and what stands in for them holds only for some detections.
        "multiclass_nms3": [
            "images=dynamic|more",
            "boxes=dynamic",
            "keep_top_k=0|1|more",
            "background_label=0|1|more",
            "nms_top_k.limits=true",
            "nms_eta=0|negative|positive",
        ],
        "roi_align": ["images=dynamic|more", "aligned=false"],
        # Positions are rounded otherwise, or a given size overrides the factor's step.
        "nearest_interp": ["ratio=fraction|rounded|unknown", "align_corners=true", *RESIZE_OPERANDS],
        BLENDS: ["align_corners=false align_mode=0 collapses=maybe|surely", *RESIZE_OPERANDS],
        # ONNX Runtime moves transposes through a resize, and then cannot shrink by cubics.
        "bicubic_interp": ["ratio=fraction|rounded|unknown", *RESIZE_OPERANDS],
        "grid_sample": ["mode=nearest padding_mode=reflection"],
        # SAME is worked out by other rules, and an output size is ignored.
        "conv2d depthwise_conv2d conv3d": ["dilations=more padding_algorithm=SAME", "filter.exceeds=true"],
        "conv2d_transpose depthwise_conv2d_transpose conv3d_transpose": [
            "padding_algorithm=SAME",
            "output_size.length=2|3",
            "output_size.source=computed|list",
        ],
        "pool2d pool3d": [
            "padding_algorithm=SAME strides=more",
            "exclusive=false padding=uneven|unknown pooling_type=avg",
            "exclusive=false overhang=some|unknown pooling_type=avg",
        ],
        WINDOWS: ["may_exceed=true"],  # If a window does exceed the image, it fails, or counts what is not there.
        "sigmoid silu swish": ["magnified=true"],  # It is 0 below -18.
        "pool3d max_pool3d_with_index": ["padding=even|uneven|unknown", "padding_algorithm=SAME|VALID"],
        "pad3d": ["mode=circular|reflect|replicate paddings=negative"],
        # ONNX Runtime fuses what only looks like a layer norm.
        "mean": ["moment=true", "regains_rank=true"],
        # Paddle holds each element within 64 of the largest.
        "log_softmax": [FLOAT_X],
        "cross_entropy_with_softmax": ["use_softmax=true"],
        "reshape": ["result.rank=1 x.dtype=i32|i64 x.rank=0"],  # As a size, it is inferred to be empty.
        "gaussian": ["shape.source=computed"],  # It takes the shape of the shape.
        ARITHMETIC: ["constant.rank=higher"],
        # ONNX Runtime fuses a transpose wrongly into a product with a vector.
        "matmul": ["x.rank=2|3|4|5|6|more y.rank=1", "transpose_x=true x.dtype=f64", "transpose_y=true x.dtype=f64"],
        "batch_norm": ["x.dtype=f16 x.rank=2"],  # It fails to fuse that into a product.
        "prelu": ["data_format=NHWC mode=channel", "mode=element", "same_rank=false x.rank=1"],
        "topk argsort": ["ties=partition"],
        "topk": ["sorted=false"],
        "gather": ["index.rank=2"],
        "squeeze": ["may_keep=true", "keeps=true", "axes.length=0"],  # Without axes, its inferred shape is wrong.
        "unsqueeze": ["axes.source=computed|list"],
        "linspace": ["count.source=computed"],
        "masked_select": ["x.shape=dynamic|empty", "mask.shape=dynamic|empty"],
        "put_along_axis": ["index.shape=dynamic", "values.match=false", "x.dtype=f16"],
        "index_put": ["x.dtype=f16"],
        "layer_norm": ["scale.source=absent"],
        "prod": ["result.rank=0"],
        "stack": ["single=true xs.rank=1|2|3|4|5|6"],  # Tensors of one element are taken for scalars.
        "dropout": ["p.source=computed"],
    },
}


def intermittent_faults(reader, op):
    """As exclusions."""
    rows = [*EVERY_READER.items(), *INTERMITTENT.get(reader, {}).items()]
    return [parse(text) for ops, texts in rows if ops == "*" or op in ops.split() for text in texts]


def missing_exclusions(reader, op, entry):
    """Those of the faults that an op's entry may still admit."""
    return [
        fault
        for fault in intermittent_faults(reader, op)
        if fault not in entry.exclusions and all(entry.takes.get(trait, fault[trait]) & fault[trait] for trait in fault)
    ]
