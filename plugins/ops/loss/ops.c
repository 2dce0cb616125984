/* ops_loss: loss functions. docs/plugins.md explains the columns. */
#include "kit/lowering/reference.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "kit/passes/composite.h"
#include "losses.h"

/* All given operands and all results have the same shape. */
static pf_status infer_pointwise(pf_ctx *cx, pf_op op)
{
    pf_type type =
        same_shape(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1), "its input and its label");
    for (size_t i = 2; i < pf_operand_count(cx, op); i++)
        same_shape(cx, type, broadcast_types(cx, type, pf_operand_type(cx, op, i)),
                   "its input and its weights");
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), type);
    return pf_check(cx);
}

static bool is_reduced(pf_ctx *cx, pf_op op)
{
    const char *reduction = pf_attr_string(cx, op, "reduction");
    bool reduced = strcmp(reduction, "sum") == 0 || strcmp(reduction, "mean") == 0 ||
                   (strcmp(reduction, "batchmean") == 0 && pf_op_is(cx, op, "kldiv_loss"));
    if (!reduced && strcmp(reduction, "none") != 0)
        pf_fail(cx, "there is no reduction '%s'", reduction);
    return reduced;
}

static pf_status infer_kldiv(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    same_shape(cx, x, broadcast_types(cx, x, pf_operand_type(cx, op, 1)), "its input and its label");
    return is_reduced(cx, op) ? set_unsized_result(cx, op, x.dtype, 0) : set_result(cx, op, x);
}

static void check_class_weights(pf_ctx *cx, pf_op op, size_t operand, int64_t classes)
{
    pf_type weights = pf_operand_type(cx, op, operand);
    same_size(cx, classes, pf_element_count(&weights), "the numbers of classes and of their weights");
}

static pf_status infer_label_smooth(pf_ctx *cx, pf_op op)
{
    pf_type label = pf_operand_type(cx, op, 0);
    if (label.rank == 0)
        return pf_fail(cx, "a tensor of rank 0 has no classes");
    check_class_weights(cx, op, 1, label.rank > 0 ? label.dims[label.rank - 1] : PF_UNKNOWN);
    return set_result(cx, op, label);
}

static pf_status infer_nll(pf_ctx *cx, pf_op op)
{
    pf_type loss = pf_operand_type(cx, op, 0), scalar = pf_tensor_type(loss.dtype, 0, NULL);
    if (loss.rank == 0 || loss.rank == 1)
        return pf_fail(cx, "its input, %s, has no classes", pf_type_text(cx, loss));
    if (loss.rank != PF_UNKNOWN) {
        check_class_weights(cx, op, 2, loss.dims[1]);
        remove_axis(&loss, 1);
    }
    loss = same_shape(cx, loss, pf_operand_type(cx, op, 1), "its loss and its label");
    pf_set_type(cx, pf_result(cx, op, 1), scalar);
    return set_result(cx, op, is_reduced(cx, op) ? scalar : loss);
}

/* A hard label may lack the class axis, or have it with size 1. The loss has the label's shape. */
static pf_type cross_entropy_type(pf_ctx *cx, pf_op op, int64_t named_axis)
{
    pf_type loss = pf_operand_type(cx, op, 0), label = pf_operand_type(cx, op, 1);
    if (loss.rank == 0)
        pf_fail(cx, "a tensor of rank 0 has no classes");
    if (loss.rank <= 0 || label.rank == PF_UNKNOWN)
        return pf_tensor_type(loss.dtype, PF_UNKNOWN, NULL);
    int axis = checked_axis(cx, named_axis, loss.rank);
    bool soft = pf_attr_bool(cx, op, "soft_label");
    if (soft)
        loss = same_shape(cx, loss, label, "its input and its label");
    loss.dims[axis] = 1;
    if (!soft && label.rank < loss.rank)
        remove_axis(&loss, axis);
    return soft ? loss : same_shape(cx, loss, label, "its loss and its label");
}

static pf_status infer_cross_entropy(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, cross_entropy_type(cx, op, -1));
}

static pf_status infer_cross_entropy_with_softmax(pf_ctx *cx, pf_op op)
{
    pf_set_type(cx, pf_result(cx, op, 1), cross_entropy_type(cx, op, pf_attr_int(cx, op, "axis")));
    return infer_like_first_operand(cx, op);
}

/* A batch of sequences is padded, with its lengths in operands 2 and 3, or else has sequence offsets. */
static pf_status infer_alignment(pf_ctx *cx, pf_op op)
{
    bool is_ctc = pf_op_is(cx, op, "warpctc"), is_rnnt = pf_op_is(cx, op, "warprnnt"),
         padded = pf_operand(cx, op, 2).id;
    if (padded != (pf_operand(cx, op, 3).id != 0))
        return pf_fail(cx, "it has lengths for only one of its two sequences");
    pf_type x = operand_of_rank(cx, op, 0,
                                is_rnnt            ? 4
                                : is_ctc && padded ? 3
                                                   : 2,
                                "input"),
            labels = operand_of_rank(cx, op, 1, 2, "label");
    int64_t batch =
        padded ? same_size(cx, x.dims[is_ctc], labels.dims[0], "the batches of its input and its label")
               : PF_UNKNOWN;
    for (size_t i = 2; padded && i < 4; i++) {
        pf_type lengths = pf_operand_type(cx, op, i);
        batch = same_size(cx, batch, pf_element_count(&lengths), "the numbers of sequences and of lengths");
    }
    if (is_ctc || is_rnnt)
        return set_result(cx, op, pf_tensor_type(x.dtype, is_ctc ? 2 : 1, (int64_t[]){batch, 1}));
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(PF_F32, 2, (int64_t[]){batch, 1}));
    return set_result(cx, op, pf_tensor_type(PF_I64, 1, &(int64_t){1}));
}

// clang-format off
#define LOGISTIC "sigmoid_cross_entropy_with_logits"
#define ONE_RANK " {?ring_id:i32=0, +rank:i32=0, +nranks:i32=1}"
#define ALIGNS (PF_OP_NO_FOLD | PF_OP_DATA_SIZED)
#define IGNORE "ignore_index: int = -100"
#define REDUCTION "reduction: string = \"mean\""

static const pf_op_def OPS[] = {
    {"bce_loss", "input, label -> out", infer_pointwise, 0, "pir bce_loss; legacy bce_loss(X, Label) -> Out"},
    {"log_loss", "input, label -> out {epsilon: float}", infer_pointwise, 0,
     "pir log_loss; legacy log_loss(Predicted, Labels) -> Loss"},
    {"huber_loss", "input, label -> out, residual {delta: float}", infer_pointwise, 0,
     "pir huber_loss; legacy huber_loss(X, Y) -> Out, Residual"},
    /* weighs_log_only: Paddle 2 does not apply pos_weight to the term that is linear in x. */
    {LOGISTIC, "x, label, pos_weight? -> out {normalize: bool = false, " IGNORE ", weighs_log_only: bool = false}",
     infer_pointwise, 0,
     "pir " LOGISTIC " {weighs_log_only==false}; legacy " LOGISTIC "(X, Label, -) -> Out {weighs_log_only==false};"
     "legacy " LOGISTIC "(X, Label, pos_weight) -> Out {weighs_log_only==true}"},
    {"kldiv_loss", "x, label -> out {" REDUCTION ", log_target: bool = false}", infer_kldiv, 0,
     "pir kldiv_loss; legacy kldiv_loss(X, Target) -> Loss {log_target==false}"},
    {"label_smooth", "label, prior? -> out {epsilon: float = 0}", infer_label_smooth, 0,
     "pir label_smooth; legacy label_smooth(X, PriorDist) -> Out"},
    {"nll_loss", "input, label, weight? -> out, total_weight {" IGNORE ", " REDUCTION "}", infer_nll, 0,
     "pir nll_loss {ignore_index:i64}; legacy nll_loss(X, Label, Weight) -> Out, Total_weight {ignore_index:i64}"},
    {"cross_entropy_with_softmax", "input, label -> softmax, loss {soft_label: bool = false, use_softmax: bool = true,"
     " numeric_stable_mode: bool = true, " IGNORE ", axis: int = -1}", infer_cross_entropy_with_softmax, 0,
     "pir cross_entropy_with_softmax; legacy softmax_with_cross_entropy(Logits, Label) -> Softmax, Loss"},
    {"cross_entropy", "x, label -> out {soft_label: bool = false, " IGNORE "}", infer_cross_entropy, 0,
     "legacy cross_entropy(X, Label) -> Y;"
     "legacy cross_entropy2(X, Label) -> Y, ~XShape, ~MatchX:0 {soft_label==false}"},
    COMPOSITE("hinge_loss", "x, label -> out", decompose_hinge_loss, "pir hinge_loss; legacy hinge_loss(Logits, Labels) -> Loss"),
    COMPOSITE("identity_loss", "x -> out {reduction: int = 1}", decompose_identity_loss, "pir identity_loss; legacy identity_loss(X) -> Out"),
    COMPOSITE("margin_cross_entropy", "x, label -> softmax, loss {return_softmax: bool = false, margin1: float = 1, margin2: float = 0.5,"
              " margin3: float = 0, scale: float = 64}", decompose_margin_cross_entropy,
              "pir margin_cross_entropy" ONE_RANK "; legacy margin_cross_entropy(Logits, Label) -> Softmax, Loss" ONE_RANK),
    COMPOSITE("hsigmoid_loss", "x, label, weight, bias?, paths?, codes? -> out, softplus {num_classes: int = 2, is_sparse: bool = false}",
              decompose_hsigmoid_loss, "pir hsigmoid_loss -> Out, PreOut, ~W_Out=2;"
              "legacy hierarchical_sigmoid(X, Label, W, Bias, PathTable, PathCode) -> Out, PreOut, ~W_Out=2"),

    /* norm_by_times and fastemit_lambda change only the gradient. */
    {"warpctc", "logits, labels, logit_lengths?, label_lengths? -> loss {blank: int = 0, norm_by_times: bool = false}", infer_alignment, ALIGNS,
     "pir warpctc -> Loss, ~Gradient:0; legacy warpctc(Logits, Label, LogitsLength, LabelLength) -> Loss, ~WarpCTCGrad:0"},
    {"warprnnt", "x, labels, lengths, label_lengths -> loss {blank: int = 0, fastemit_lambda: float = 0}", infer_alignment, ALIGNS,
     "pir warprnnt -> Loss, ~Gradient:0; legacy warprnnt(input, label, input_lengths, label_lengths) -> loss, ~warprnntgrad:0"},
    {"edit_distance", "x, labels, lengths?, label_lengths? -> count, distances {normalized: bool = false}", infer_alignment, ALIGNS,
     "pir edit_distance; legacy edit_distance(Hyps, Refs, HypsLength, RefsLength) -> SequenceNum, Out"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
    add_alignment_lowerings(cx);
}
