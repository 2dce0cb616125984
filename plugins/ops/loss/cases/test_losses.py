"""Loss functions against Paddle."""

import numpy as np
import paddle
import paddle.nn.functional as F
from judge import LEGACY
from op_cases import Cases, floats, ints, legacy_outputs, weight

case = Cases()
X, Y, MAPS = floats(6, 10), floats(6, 10), floats(2, 10, 3, 4)
CLASSES, CLASS_MAPS = np.int64([3, 9, 0, 7, 3, 1]), ints(2, 3, 4, low=0)
REDUCTIONS = ("none", "sum", "mean")


def reduced_each_way(loss, *inputs, **options):
    return [loss(*inputs, reduction=reduction, **options) for reduction in REDUCTIONS]


def binary_losses(x, y):
    odds, label = F.sigmoid(x), F.sigmoid(y)
    return [
        *reduced_each_way(F.binary_cross_entropy, odds, label, weight=weight(6, 10)),
        F.binary_cross_entropy(odds.round(), label, reduction="none"),
        *reduced_each_way(F.binary_cross_entropy_with_logits, x * 30, label),
        F.binary_cross_entropy_with_logits(x, label, reduction="none", pos_weight=weight(10, positive=True)),
        F.sigmoid_focal_loss(x, label),
        F.log_loss(odds[:, :1], label[:, :1], 0.01),
    ]


def ignoring_logistic_loss(x, label):
    if not LEGACY:
        return paddle._C_ops.sigmoid_cross_entropy_with_logits(x, label, None, True, -1)
    attrs = {"normalize": True, "ignore_index": -1}
    return legacy_outputs("sigmoid_cross_entropy_with_logits", {"X": x, "Label": label}, attrs, Out="float32")


def distances(x, y, k):
    signs = paddle.sign(y)
    return [
        *reduced_each_way(F.smooth_l1_loss, x, y, delta=1.5),
        *(F.mse_loss(x, y), F.l1_loss(x, y), F.margin_ranking_loss(x, y, signs), F.hinge_embedding_loss(x, signs)),
        *(
            F.soft_margin_loss(x, signs),
            F.triplet_margin_loss(x, y, x * y),
            F.cosine_embedding_loss(x, y, k % 2 * 2 - 1),
        ),
        *reduced_each_way(F.kl_div, x, y),
        F.kl_div(x, y, "batchmean"),
    ]


def class_losses(x, k, maps, class_maps):
    odds = F.softmax(x)
    return [
        *reduced_each_way(F.cross_entropy, x, k, ignore_index=3),
        F.cross_entropy(x * 30, k, reduction="none"),
        F.cross_entropy(x, k, weight(10, positive=True)),
        F.cross_entropy(odds, k, use_softmax=False),
        F.cross_entropy(x * 2, odds, soft_label=True, label_smoothing=0.1),
        F.cross_entropy(maps, class_maps.unsqueeze(1), axis=1, reduction="none"),
        *F.softmax_with_cross_entropy(maps, F.softmax(-maps, 1), True, return_softmax=True, axis=1),
        *reduced_each_way(F.nll_loss, x, k, weight(10, positive=True), ignore_index=3),
        *reduced_each_way(F.nll_loss, maps, class_maps),
        F.label_smooth(odds, weight(1, 10), 0.2),
    ]


case("binary", binary_losses, X, Y)
case("ignored_labels", ignoring_logistic_loss, X, np.sign(Y.round()))
case("distances", distances, X, Y, CLASSES)
case("classes", class_losses, X, CLASSES, MAPS, CLASS_MAPS, dynamic_axes=(0,))

if LEGACY:

    def old_cross_entropy(x, k):
        odds, one = F.softmax(x), "float32"
        hard = {"X": odds, "Label": k.unsqueeze(1)}
        return [
            *legacy_outputs("cross_entropy", hard, {"ignore_index": 3}, Y=one),
            *legacy_outputs("cross_entropy", {"X": odds, "Label": odds}, {"soft_label": True}, Y=one),
            legacy_outputs("cross_entropy2", {"X": odds, "Label": k}, {}, Y=one, XShape=one, MatchX=one)[0],
        ]

    case("old_cross_entropy", old_cross_entropy, X, CLASSES)
else:
    case("log_target", lambda x, y: F.kl_div(x, y, "none", True), X, Y)

test_op = case.as_test()
