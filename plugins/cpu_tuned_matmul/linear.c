/* cpu.linear: a product by a constant matrix, fused with the ops that follow it. */
#include "cpu/tuned/matmul.h"
#include "matmul.h"
#include "support/shapes.h"
#include "support/tuned/epilogue.h"
#include "support/tuned/fusion.h"
#include "support/tuned/lowering.h"
#include "support/tuned/weights.h"

#include <stdlib.h>

enum { INPUT, WEIGHTS, FACTORS, BIAS, RESIDUAL };

typedef struct {
    pfk_cpu cpu;
    pfk_linear linear;
    float *packed;
    size_t rows;
    late_sum late;
} linear_state;

static int64_t input_width(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, WEIGHTS).dims[pf_attr_bool(cx, op, "transpose_y")];
}

static int64_t output_width(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, WEIGHTS).dims[!pf_attr_bool(cx, op, "transpose_y")];
}

static pf_type product_type(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, INPUT);
    if (type.rank == 0 || pf_operand_type(cx, op, WEIGHTS).rank != 2) {
        pf_fail(cx, "it needs rows and a matrix");
    } else if (type.rank != PF_UNKNOWN) {
        same_size(cx, type.dims[type.rank - 1], input_width(cx, op),
                  "the widths of its input and its weights");
        type.dims[type.rank - 1] = output_width(cx, op);
    }
    return type;
}

static pf_status infer(pf_ctx *cx, pf_op op)
{
    return infer_with_residual(cx, op, product_type(cx, op));
}

static pf_status check_product(pf_ctx *cx, pf_op op)
{
    if (pf_attr_bool(cx, op, "transpose_x"))
        return pf_skip(cx, "its input is transposed");
    if (!is_packable(cx, pf_operand(cx, op, WEIGHTS), 2))
        return pf_skip(cx, "its second operand is not a constant float32 matrix");
    return accept_float_input(cx, op);
}

/* The kernel reads rows, and transposing the input costs less than leaving the matrix unpacked. */
static pf_status transpose_input(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, INPUT);
    pf_type type = pf_type_of(cx, x);
    if (!pf_attr_bool(cx, op, "transpose_x") || type.rank < 2 || type.dtype != PF_F32 ||
        !is_packable(cx, pf_operand(cx, op, WEIGHTS), 2))
        return pf_skip(cx, "it is not a transposed input times a constant float32 matrix");
    int64_t perm[PF_MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++)
        perm[axis] = axis < type.rank - 2 ? axis : 2 * type.rank - 3 - axis;
    pf_attr last_two_swapped = pf_ints_attr("perm", perm, (size_t)type.rank);
    pf_set_operand(cx, op, INPUT, pf_build(cx, "transpose", &x, 1, &last_two_swapped, 1));
    return pf_set_attr(cx, op, pf_bool_attr("transpose_x", false));
}

static pf_status fuse(pf_ctx *cx, pf_op op)
{
    if (check_product(cx, op))
        return PF_SKIPPED;
    fusion f = fusion_from(op);
    absorb_channel_arithmetic(cx, &f, output_width(cx, op), true);
    absorb_residual(cx, &f);
    absorb_epilogue(cx, &f);
    return replace_fused(cx, &f, "cpu.linear", FACTORS);
}

static pf_status accept(pf_ctx *cx, pf_op op)
{
    if (check_product(cx, op))
        return PF_SKIPPED;
    return accept_layer_constants(cx, pf_operand(cx, op, FACTORS), pf_operand(cx, op, BIAS),
                                  output_width(cx, op));
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    linear_state *state = call->state;
    pfk_linear *linear = &state->linear;
    pf_op op = call->op;
    *linear = (pfk_linear){input_width(cx, op), output_width(cx, op), pf_attr_bool(cx, op, "transpose_y")};
    if (choose_cpu(cx, call) || read_epilogue(cx, op, &linear->epilogue))
        return PF_FAILED;
    pf_value matrix = pf_operand(cx, op, WEIGHTS), factors = pf_operand(cx, op, FACTORS);
    const void *weights = factors.id
                              ? scaled_floats(cx, matrix, factors, linear->transposed ? linear->inputs : 1)
                              : pf_constant_bytes(cx, matrix).at;
    const float *bias = constant_floats(cx, pf_operand(cx, op, BIAS));
    state->packed = allocate_packed(cx, pfk_linear_packed_size(&state->cpu, linear));
    if (!pf_check(cx))
        pfk_linear_pack(&state->cpu, linear, weights, bias, state->packed);
    return pf_check(cx);
}

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    linear_state *state = call->state;
    pf_type product = product_type(cx, call->op);
    state->rows = size_product(&product, 0, product.rank - 1);
    state->late = plan_late_sum(call, &product, &call->in[RESIDUAL]);
    return pf_check(cx);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const linear_state *state = call->state;
    pfk_linear linear = state->linear;
    const float *residual = floats_of(&call->in[RESIDUAL]);
    if (state->late.needed) {
        linear.epilogue = (pfk_epilogue){0};
        residual = NULL;
    }
    pfk_linear_run(&state->cpu, &linear, state->rows, call->in[INPUT].data, state->packed, residual,
                   product_memory(call, &state->late));
    add_late(call, &state->late, &call->in[RESIDUAL], &state->linear.epilogue);
    return PF_OK;
}

static void destroy(void *state)
{
    free(((linear_state *)state)->packed);
}

/* linear_v2(x, w, b) -> add(matmul(x, w), b), which is then fused like any other. */
static pf_status spell_out(pf_ctx *cx, pf_op op)
{
    pf_attr transposed = pf_bool_attr("transpose_y", pf_attr_bool(cx, op, "transpose_weight"));
    pf_value product =
        pf_build(cx, "matmul", (pf_value[]){pf_operand(cx, op, 0), pf_operand(cx, op, 1)}, 2, &transposed, 1);
    pf_value sum = pf_build(cx, "add", (pf_value[]){product, pf_operand(cx, op, 2)}, 2, NULL, 0);
    return pf_replace(cx, op, &sum, 1);
}

void add_linear(pf_ctx *cx)
{
    static const pf_op_def OP = {"cpu.linear",
                                 "x, weights, factors?, bias?, residual? -> out {transpose_x: bool = false,"
                                 " transpose_y: bool = false, " EPILOGUE_SIGNATURE "}",
                                 infer};
    static const pf_lowering LOWERING = {TUNED("cpu.linear", linear_state),
                                         .accept = accept,
                                         .create = create,
                                         .reshape = reshape,
                                         .run = run,
                                         .destroy = destroy,
                                         .in_place = 1 << RESIDUAL,
                                         .packed = 1 << WEIGHTS | 1 << FACTORS | 1 << BIAS};
    pf_add_ops(cx, &OP, 1);
    pf_add_lowerings(cx, &LOWERING, 1);
    pf_add_pattern(cx, "cpu_fuse_linear", "matmul", transpose_input);
    pf_add_pattern(cx, "cpu_fuse_linear", "matmul", fuse);
    pf_add_pattern(cx, "cpu_fuse_linear", "linear_v2", spell_out);
}
