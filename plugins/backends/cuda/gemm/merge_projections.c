/* Three linear layers that make an attention's queries, keys and values from one input become one. */
#include "gemm.h"
#include "kit/ops/constants.h"
#include "kit/tuned/fused_linear.h"

enum { PARTS = MASK };

/* reshape(linear(x), [..., heads, width]) */
typedef struct {
    pf_op linear;
    int rank;
    int64_t shape[PF_MAX_RANK];
} projection;

static bool is_bare_linear(pf_ctx *cx, pf_op op)
{
    pfk_epilogue epilogue;
    return pf_op_is(cx, op, GPU_NAME ".linear") && !accept_fused_linear(cx, op) &&
           !read_epilogue(cx, op, &epilogue) && epilogue.activation == PFK_IDENTITY && !epilogue.affine &&
           !pf_operand(cx, op, LINEAR_FACTORS).id && !pf_operand(cx, op, LINEAR_RESIDUAL).id &&
           !pf_attr_bool(cx, op, "transpose_y");
}

static bool read_projection(pf_ctx *cx, pf_op attention, size_t operand, projection *found)
{
    pf_value heads = pf_operand(cx, attention, operand);
    pf_op reshape = pf_producer(cx, heads);
    if (!pf_op_is(cx, reshape, "reshape") || pf_use_count(cx, heads) != 1 ||
        pf_use_count(cx, pf_operand(cx, reshape, 0)) != 1 || !is_immutable(cx, pf_operand(cx, reshape, 1)))
        return false;
    found->linear = pf_producer(cx, pf_operand(cx, reshape, 0));
    int rank = found->rank = pf_known_ints(cx, pf_operand(cx, reshape, 1), found->shape, PF_MAX_RANK);
    return rank >= 2 && rank < PF_MAX_RANK &&
           pf_attr_ints(cx, attention, AXES_ATTRS[operand]).len == (size_t)rank &&
           is_bare_linear(cx, found->linear) && found->shape[rank - 1] > 0 &&
           linear_output_width(cx, found->linear) % found->shape[rank - 1] == 0 &&
           found->shape[rank - 2] == linear_output_width(cx, found->linear) / found->shape[rank - 1];
}

static bool are_alike(pf_ctx *cx, const projection *a, const projection *b)
{
    return pf_operand(cx, a->linear, LINEAR_INPUT).id == pf_operand(cx, b->linear, LINEAR_INPUT).id &&
           linear_input_width(cx, a->linear) == linear_input_width(cx, b->linear) && a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

/* The parts' weights, or their biases, side by side. One that is omitted counts as zeros. */
static pf_value side_by_side(pf_ctx *cx, const projection *parts, size_t operand)
{
    int64_t width = linear_output_width(cx, parts->linear),
            dims[] = {linear_input_width(cx, parts->linear), PARTS * width};
    bool matrix = operand == LINEAR_WEIGHTS;
    pf_tensor joined = {pf_tensor_type(PF_F32, 1 + matrix, dims + !matrix)};
    pf_value value = pf_new_constant(cx, &joined, true);
    size_t row_size = (size_t)width * sizeof(float);
    for (size_t part = 0; joined.data && part < PARTS; part++) {
        pf_bytes rows = pf_constant_bytes(cx, pf_operand(cx, parts[part].linear, operand));
        for (size_t row = 0; rows.at && row < rows.len / row_size; row++)
            memcpy((char *)joined.data + (row * PARTS + part) * row_size,
                   (const char *)rows.at + row * row_size, row_size);
    }
    return value;
}

pf_status merge_projections(pf_ctx *cx, pf_op op)
{
    projection parts[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        if (!read_projection(cx, op, i, &parts[i]) || !are_alike(cx, &parts[0], &parts[i]))
            return pf_skip(cx, "its factors are not like projections of one input");
    pf_value operands[LINEAR_RESIDUAL + 1] = {[LINEAR_INPUT] = pf_operand(cx, parts->linear, LINEAR_INPUT),
                                              [LINEAR_WEIGHTS] = side_by_side(cx, parts, LINEAR_WEIGHTS),
                                              [LINEAR_BIAS] = side_by_side(cx, parts, LINEAR_BIAS)};
    pf_value all = pf_build(cx, GPU_NAME ".linear", operands, PF_COUNT(operands), NULL, 0);
    int added = parts->rank - 2;
    memmove(parts->shape + added + 1, parts->shape + added, 2 * sizeof *parts->shape);
    parts->shape[added] = PARTS;
    all =
        pf_build(cx, "reshape",
                 (pf_value[]){all, pf_constant_ints(cx, parts->shape, (size_t)parts->rank + 1)}, 2, NULL, 0);

    pf_op merged =
        pf_create(cx, ATTENTION, (pf_value[]){all, all, all, pf_operand(cx, op, MASK)}, MASK + 1, NULL, 0, 1);
    pf_set_attr(cx, merged, pf_attr_of(cx, op, "scale"));
    pf_set_attr(cx, merged, pf_attr_of(cx, op, "out_axes"));
    for (size_t part = 0; part < PARTS; part++) {
        pf_ints old = pf_attr_ints(cx, op, AXES_ATTRS[part]);
        int64_t axes[PF_MAX_RANK];
        for (size_t i = 0; i < old.len; i++)
            axes[i] = old.at[i] + (old.at[i] >= added);
        pf_set_attr(cx, merged, pf_ints_attr(AXES_ATTRS[part], axes, old.len));
        pf_set_attr(cx, merged, pf_int_attr(INDEX_ATTRS[part], (int64_t)part));
    }
    pf_infer(cx, merged);
    pf_value result = pf_result(cx, merged, 0);
    return pf_replace(cx, op, &result, 1);
}
