/* ops_loss: loss functions. docs/plugins.md explains the columns. */
#include "kit/lowering/reference.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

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

// clang-format off
#define LOGISTIC "sigmoid_cross_entropy_with_logits"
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
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
