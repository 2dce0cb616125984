"""Boxes, proposals, suppression and warping against Paddle. Scores have many ties, since their order matters."""

import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from judge import LEGACY
from op_cases import RANDOM, Cases, floats, legacy_outputs, weight
from paddle.vision import ops

case = Cases()
F32, I32 = "float32", "int32"
VARIANCES = [0.1, 0.1, 0.2, 0.2]
INFO = np.array([[70, 50, 1.5], [45, 80, 0.8]], F32)  # two images' heights, widths and scales


def uniform(low, high, *shape):
    return RANDOM.uniform(low, high, shape).astype(F32)


def tied_scores(*shape, levels=16):
    return (RANDOM.randint(0, levels, shape) / levels).astype(F32)


def untied(scores):
    return scores + np.linspace(0.001, 0.05, scores.size, dtype=F32).reshape(scores.shape)


def boxes(*shape, field=40, largest=25):
    corner = uniform(0, field, *shape, 2)
    return np.concatenate([corner, corner + uniform(1, largest, *shape, 2)], -1)


def polygons(*shape, corners):
    """Star-shaped, so that some are concave and none crosses itself."""
    angle = (np.arange(corners) + uniform(0, 0.9, *shape, corners)) * 2 * np.pi / corners
    spokes = np.stack([np.cos(angle), np.sin(angle)], -1) * uniform(2, 9, *shape, corners, 1)
    return (spokes + uniform(0, 10, *shape, 1, 2)).reshape(*shape, -1).astype(F32)


def counts(*numbers):
    return np.array(numbers, I32)


def joined(*results):
    return [value for result in results for value in (result if isinstance(result, (list, tuple)) else [result])]


def raw_op(kind, inputs, attrs, **dtypes):
    """An op without a Python function. For PIR, the inputs and attributes must be in its order."""
    if not LEGACY:
        return joined(getattr(paddle._C_ops, kind)(*inputs.values(), *attrs.values()))
    return legacy_outputs(kind, {slot: x for slot, x in inputs.items() if x is not None}, attrs, **dtypes)


def sequence_sums(x):
    """Shows a result's sequence offsets."""
    return legacy_outputs("sequence_pool", {"X": x}, {"pooltype": "SUM"}, Out=F32, MaxIndex=I32)[0]


# ---- Making and coding boxes ----


def priors(x, image):
    anchors = {"anchor_sizes": [32.0, 50.0], "aspect_ratios": [0.5, 1.0, 3.0], "variances": VARIANCES}
    anchors |= {"stride": [16.0, 12.0], "offset": 0.3}
    return joined(
        ops.prior_box(x, image, [8.0]),
        ops.prior_box(x, image, [8.0, 12.0], [16.0, 30.0], [2.0, 0.5, 3.0, 1.0], flip=True, clip=True),
        ops.prior_box(x, image, [8.0], [16.0], [2.0], steps=[7.0, 9.0], offset=0.25, min_max_aspect_ratios_order=True),
        raw_op("anchor_generator", {"Input": x}, anchors, Anchors=F32, Variances=F32),
    )


def coders(prior, variance, target, by_column, by_row):
    return [
        ops.box_coder(prior, variance, target),
        ops.box_coder(prior, VARIANCES, target, box_normalized=False),
        ops.box_coder(prior, variance, by_column, "decode_center_size"),
        ops.box_coder(prior, VARIANCES, by_row, "decode_center_size", box_normalized=False, axis=1),
    ]


def clip(box, info):
    return raw_op("box_clip", {"Input": box, "ImInfo": info}, {}, Output=F32)


def yolo(x, aware, sizes):
    return joined(
        ops.yolo_box(x, sizes, [10, 13, 16, 30], 3, 0.3, 8),
        ops.yolo_box(x, sizes, [10, 13, 16, 30], 3, 0.01, 32, clip_bbox=False, scale_x_y=1.2),
        ops.yolo_box(aware, sizes, [10, 13, 16, 30], 3, 0.4, 16, iou_aware=True, iou_aware_factor=0.4),
    )


case("priors", priors, floats(1, 2, 3, 5), floats(1, 3, 31, 47), dynamic_axes=(0, 2, 3))
case("box_coder", coders, boxes(5), uniform(0.1, 0.5, 5, 4), boxes(3), floats(2, 5, 4), floats(5, 3, 4))
case("box_clip", clip, boxes(30, 2), INFO, lod={0: [0, 12, 30]})
case("yolo_box", yolo, floats(2, 16, 3, 5), floats(2, 18, 4, 3), counts([40, 60], [75, 50]), dynamic_axes=(0,))

# ---- Suppression ----

GREEDY = {"score_threshold": 0.25, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.3}
GREEDY |= {"normalized": True, "nms_eta": 1.0, "background_label": -1}
VARIANTS = [
    {},
    {"nms_top_k": 20, "keep_top_k": 17, "normalized": False, "background_label": 1},
    {"nms_threshold": 0.7, "nms_eta": 0.9, "keep_top_k": 70},
    {"score_threshold": 2.0},
]


def greedy(box, score, rois_num=None, variants=VARIANTS):
    inputs = {"BBoxes": box, "Scores": score, "RoisNum": rois_num}
    return joined(
        *(raw_op("multiclass_nms3", inputs, GREEDY | attrs, Out=F32, Index=I32, NmsRoisNum=I32) for attrs in variants)
    )


def matrix(box, score):
    flags = {"return_index": True, "return_rois_num": True}
    return joined(
        ops.matrix_nms(box, score, 0.2, 0.1, -1, -1, background_label=-1, **flags),
        ops.matrix_nms(box, score, 0.1, 0.3, 25, 30, True, 1.5, background_label=0, normalized=False, **flags),
        ops.matrix_nms(box, score, 2.0, 0.0, -1, -1, **flags),
    )


def on_polygons(quads, octagons, score):
    return greedy(quads, score, variants=VARIANTS[:1]) + greedy(octagons, score, variants=VARIANTS[:1])


case("multiclass_nms3", greedy, boxes(2, 60), tied_scores(2, 3, 60), dynamic_axes=(0,))
case("multiclass_nms3_by_rows", greedy, boxes(70, 3), tied_scores(70, 3), counts(40, 0, 30), dynamic_axes=(0,))
case("unused_results", lambda *inputs: greedy(*inputs, variants=[{}])[0], boxes(1, 9), tied_scores(1, 2, 9))
case("polygon_nms", on_polygons, polygons(1, 40, corners=4), polygons(1, 40, corners=8), tied_scores(1, 2, 40))
OVERLAPPING, TIED = boxes(2, 60), tied_scores(2, 3, 60)
case("matrix_nms", matrix, OVERLAPPING, TIED, dynamic_axes=(0,), gpu=False)
case("matrix_nms_untied", matrix, OVERLAPPING, untied(TIED), dynamic_axes=(0,))
case("nms", lambda box: [ops.nms(box, 0.1), ops.nms(box, 0.4)], boxes(50))

# ---- Proposals ----

# pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta
PROPOSING = [(150, 40, 0.5, 4.0, 1.0), (-1, -1, 0.8, 0.0, 0.9), (60, 10, 0.0, 2.0, 1.0), (50, 10, 0.5, 900.0, 1.0)]
RPN = tied_scores(2, 3, 9, 11), floats(2, 12, 9, 11)
ANCHORS = boxes(9, 11, 3, field=60), uniform(0.1, 1, 9, 11, 3, 4)


def propose(*inputs):
    return joined(
        *(
            ops.generate_proposals(*inputs, *settings, pixel_offset=pixel, return_rois_num=True)
            for settings, pixel in itertools.product(PROPOSING, (False, True))
        )
    )


def distribute(rois, rois_num):
    return joined(
        *ops.distribute_fpn_proposals(rois, 2, 5, 4, 56, rois_num=rois_num),
        *ops.distribute_fpn_proposals(rois, 1, 6, 2, 32, pixel_offset=True, rois_num=rois_num),
    )


def collect(a, b, a_scores, b_scores, a_num=None, b_num=None, limits=(25, 1000)):
    inputs = {"MultiLevelRois": [a, b], "MultiLevelScores": [a_scores, b_scores]}
    inputs["MultiLevelRoIsNum"] = None if a_num is None else [a_num, b_num]
    return joined(
        *(raw_op("collect_fpn_proposals", inputs, {"post_nms_topN": n}, FpnRois=F32, RoisNum=I32) for n in limits)
    )


LEVELS = boxes(30), boxes(20), tied_scores(30, 1), tied_scores(20, 1)
SQUARES = np.array([[0, 0, side, side] for side in (0, 14, 28, 31, 56, 63, 112)], F32)  # on the levels' borders
case("generate_proposals", propose, *RPN, np.array([[70, 50], [45, 80]], F32), *ANCHORS, gpu=False)
case("generate_proposals_untied", propose, untied(RPN[0]), RPN[1], np.array([[70, 50], [45, 80]], F32), *ANCHORS)
case("distribute", distribute, np.concatenate([boxes(23, largest=150), SQUARES]), counts(12, 18), dynamic_axes=(0,))
case("collect", collect, *LEVELS, counts(10, 20), counts(13, 7), dynamic_axes=(0,))

# ---- Pooling under boxes ----


def pool(x, box, boxes_num):
    bins = {"pooled_height": 2, "pooled_width": 2, "output_channels": 2, "spatial_scale": 0.3}
    return [
        ops.roi_align(x, box, boxes_num, (2, 3), 0.25, aligned=False),
        ops.roi_align(x, box, boxes_num, 3, 0.5, sampling_ratio=2),
        ops.roi_align(x, box, boxes_num, 1, 0.3),
        ops.roi_pool(x, box, boxes_num, (2, 3), 0.3),
        *raw_op("psroi_pool", {"X": x, "ROIs": box, "RoisNum": boxes_num}, bins, Out=F32),  # 2.6's drops boxes_num
    ]


def pool_by_level(x, box, boxes_num):
    """The boxes are small, so the upper levels get none."""
    shares, places, numbers = ops.distribute_fpn_proposals(box, 2, 5, 4, 224, rois_num=boxes_num)
    return paddle.gather(
        paddle.concat([ops.roi_align(x, *level, 3) for level in zip(shares, numbers, strict=True)]), places
    )


case("empty_levels", pool_by_level, floats(2, 3, 20, 20), boxes(30), counts(12, 18), dynamic_axes=(0,))
case("box_pooling", pool, floats(3, 8, 11, 13), boxes(20, field=60, largest=40) - 12, counts(8, 0, 12))

# ---- Warping ----


def sample(x, grid):
    ways = itertools.product(("bilinear", "nearest"), ("zeros", "border", "reflection"), (True, False))
    return [F.grid_sample(x, grid, *way) for way in ways]


def grid(*shape):
    """Half of it is on pixels' centres and edges, where rounding decides."""
    points = uniform(-2.5, 2.5, *shape) * uniform(0, 1, *shape)
    return np.where(uniform(0, 1, *shape) < 0.5, points, np.round(points * 8) / 8)


def affine_grids(flat, solid, shape):
    return [
        F.affine_grid(flat, [2, 1, 3, 5]),
        F.affine_grid(flat, shape, align_corners=False),
        paddle.isnan(F.affine_grid(flat, [2, 1, 3, 1])),
        F.affine_grid(solid, [2, 1, 2, 3, 4]),
        F.affine_grid(solid, [2, 1, 1, 3, 4], align_corners=False),
    ]


def deform(x, offset, mask, strided_offset):
    settings = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2), "deformable_groups": 2, "groups": 2}
    return [
        ops.deform_conv2d(x, offset, weight(5, 4, 3, 3), padding=1, mask=mask),
        ops.deform_conv2d(x, strided_offset, weight(6, 2, 3, 2), **settings),
    ]


def affine_channels(x):
    return joined(
        *(
            raw_op("affine_channel", {"X": x, "Scale": weight(size), "Bias": weight(size)}, layout, Out=F32)
            for size, layout in ((3, {"data_layout": "NCHW"}), (5, {"data_layout": "NHWC"}))
        )
    )


case("grid_sample", sample, floats(2, 3, 5, 8), grid(2, 9, 15, 2), dynamic_axes=(0, 2))
case("grid_sample_3d", sample, floats(2, 2, 4, 1, 5), grid(2, 3, 5, 7, 3))
case("affine_grid", affine_grids, floats(2, 2, 3), floats(2, 3, 4), counts(2, 3, 4, 6))
case("deformable_conv", deform, floats(2, 4, 9, 10), floats(2, 18, 9, 10), floats(2, 9, 9, 10), floats(2, 24, 5, 8))
case("affine_channel", affine_channels, floats(2, 3, 4, 5), dynamic_axes=(0,))

# ---- What only legacy files have, sequence offsets above all ----


def old_box_ops(x, image, a, b):
    dense = {"variances": VARIANCES, "fixed_sizes": [8.0, 20.0], "fixed_ratios": [1.0, 2.0], "densities": [3, 1]}
    variants = {"clip": False}, {"flatten_to_2d": True, "step_w": 11.0, "step_h": 16.0, "offset": 0.2}
    maps = {"Input": x, "Image": image}
    return joined(
        *(raw_op("density_prior_box", maps, dense | attrs, Boxes=F32, Variances=F32) for attrs in variants),
        *(raw_op("iou_similarity", {"X": a, "Y": b}, {"box_normalized": flag}, Out=F32) for flag in (True, False)),
    )


def old_greedy(box, score):
    inputs = {"BBoxes": box, "Scores": score}
    first = joined(*(raw_op("multiclass_nms", inputs, GREEDY | attrs, Out=F32) for attrs in VARIANTS))
    second = [raw_op("multiclass_nms2", inputs, GREEDY | attrs, Out=F32, Index=I32) for attrs in VARIANTS]
    return joined(first, *second, *map(sequence_sums, [first[1], first[3], second[1][0]]))


def old_propose(*inputs):
    slots = dict(zip(("Scores", "BboxDeltas", "ImInfo", "Anchors", "Variances"), inputs, strict=True))
    names = "pre_nms_topN", "post_nms_topN", "nms_thresh", "min_size", "eta"
    ways = [dict(zip(names, way, strict=True)) for way in PROPOSING]
    made = [raw_op("generate_proposals", slots, attrs, RpnRois=F32, RpnRoiProbs=F32) for attrs in ways]
    as_in_1_8 = raw_op("generate_proposals", slots, ways[0], RpnRois=F32, RpnRoiProbs=F32, RpnRoisLod="int64")
    return joined(*made, *map(sequence_sums, as_in_1_8[:2]))


def old_second_stage(x, info, *levels):
    rois = collect(*levels, limits=[40])[0]
    pyramid = {"min_level": 2, "max_level": 3, "refer_level": 3, "refer_scale": 14}
    shares, places = raw_op(
        "distribute_fpn_proposals", {"FpnRois": rois}, pyramid, MultiFpnRois=[F32] * 2, RestoreIndex=I32
    )
    bins = {"pooled_height": 2, "pooled_width": 2, "spatial_scale": 0.25}
    return joined(
        places,
        raw_op("roi_align", {"X": x, "ROIs": shares[0]}, bins, Out=F32),
        raw_op("roi_pool", {"X": x, "ROIs": shares[1]}, bins, Out=F32, Argmax="int64"),
        raw_op("psroi_pool", {"X": x, "ROIs": rois}, bins | {"output_channels": 2}, Out=F32),
        clip(rois, info),
    )


if LEGACY:
    case("old_box_ops", old_box_ops, floats(1, 2, 3, 5), floats(1, 3, 31, 47), boxes(6), boxes(7))
    case("old_nms", old_greedy, boxes(2, 60), tied_scores(2, 3, 60))
    case("old_nms_by_rows", old_greedy, boxes(70, 3), tied_scores(70, 3), lod=dict.fromkeys((0, 1), [0, 40, 40, 70]))
    case("old_proposals", old_propose, *RPN, INFO, *ANCHORS, gpu=False)
    case("old_proposals_untied", old_propose, untied(RPN[0]), RPN[1], INFO, *ANCHORS)
    LOD = {2: [0, 10, 30], 3: [0, 13, 20], 4: [0, 10, 30], 5: [0, 13, 20]}
    case("old_second_stage", old_second_stage, floats(2, 8, 11, 13), INFO, *LEVELS, lod=LOD)

SIGNED = np.round(floats(1, 2, 80)) / 2  # with both zeros, which tie
ALL_SCORES = [{"score_threshold": -9.0}]
case("signed_scores", lambda *inputs: greedy(*inputs, variants=ALL_SCORES), boxes(1, 80), SIGNED, convert=False)

test_detection = case.as_test()
