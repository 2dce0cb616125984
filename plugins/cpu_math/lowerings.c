/* cpu_math: reference lowerings for elementwise arithmetic, reductions and matrix products. */
#include "cpu/reference/products.h"
#include "cpu/reference/reduce.h"
#include "support/layers.h"
#include "support/reference.h"
#include "support/shapes.h"

/* A formula's arguments are the op's operands, and then its numeric attributes in the schema's order. */
static pf_status run_formula(pf_ctx *cx, pf_call *call)
{
    const pf_schema *schema = pf_schema_of(cx, call->op);
    pfk_view arguments[PFK_MAP_ARGUMENTS];
    double numbers[PFK_MAP_ARGUMENTS];
    size_t count = 0;
    for (; count < call->in_count; count++)
        arguments[count] = view_of(&call->in[count]);
    for (size_t i = 0; i < schema->attr_count && count < PFK_MAP_ARGUMENTS; i++, count++) {
        pf_attr attr = pf_attr_of(cx, call->op, schema->attrs[i].name);
        numbers[count] = attr.kind == PF_ATTR_FLOAT ? attr.real : (double)attr.integer;
        arguments[count] = view_of_number(&numbers[count]);
    }
    map_in_parallel(cx, schema->def->name, arguments, count, view_of(&call->out[0]));
    return PF_OK;
}

static pf_status run_add_n(pf_ctx *cx, pf_call *call)
{
    pfk_view total = view_of(&call->out[0]);
    pfk_ref_copy(view_of(&call->in[0]), total);
    for (size_t i = 1; i < call->in_count; i++)
        map_in_parallel(cx, "add", (pfk_view[]){total, view_of(&call->in[i])}, 2, total);
    return PF_OK;
}

static pf_status run_cumsum(pf_ctx *cx, pf_call *call)
{
    pfk_view out = view_of(&call->out[0]);
    if (out.rank == 0)
        out = pfk_view_repeat(out, 0, 1);
    pfk_view x = out;
    x.data = call->in[0].data;
    int axis = checked_axis(cx, pf_get_int(cx, &call->in[1], 0), out.rank);
    pfk_ref_cumsum(pf_attr_bool(cx, call->op, "exclusive"), pf_attr_bool(cx, call->op, "reverse"),
                   pfk_view_move_last(x, axis), pfk_view_move_last(out, axis));
    return pf_check(cx);
}

static pf_status find_reduced_axes(pf_ctx *cx, pf_call *call)
{
    reduced_axes_of(cx, call->op, call->state);
    return pf_check(cx);
}

static pf_status run_reduction(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    pfk_view x = view_of(&call->in[0]);
    int moved = 0;
    for (int axis = 0; axis < x.rank; axis++)
        if (*(const unsigned *)call->state >> axis & 1)
            x = pfk_view_move_last(x, axis - moved++);
    pfk_ref_reduce(*(const pfk_reduction *)call->detail, x, moved, view_of(&call->out[0]));
    return PF_OK;
}

static pf_status run_arg_extreme(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]);
    if (pf_attr_bool(cx, call->op, "flatten") || x.rank == 0)
        pfk_view_merge_axes(&x, 1);
    else
        x = pfk_view_move_last(x, checked_axis(cx, pf_get_int(cx, &call->in[1], 0), x.rank));
    pfk_ref_arg_extreme(pf_op_is(cx, call->op, "argmax"), x, view_of(&call->out[0]));
    return pf_check(cx);
}

/* The three tensors as doubles in the workspace, shaped [batch...][rows][columns]. */
typedef struct {
    pfk_view a, b, out;
} matmul_job;

static pfk_view as_matrices(pfk_view view, bool transposed, int missing_axis)
{
    if (view.rank == 1)
        return pfk_view_repeat(view, missing_axis, 1);
    return transposed ? pfk_view_move_last(view, view.rank - 2) : view;
}

static pfk_view widened(pfk_view view, double **free_space)
{
    pfk_view wide = pfk_view_doubles(*free_space, view.rank, view.dims);
    *free_space += pfk_view_count(&view);
    pfk_ref_copy(view, wide);
    return wide;
}

static pfk_view over_batch(pfk_view matrices, const pfk_view *out)
{
    pfk_view like = *out;
    like.dims[like.rank - 2] = matrices.dims[matrices.rank - 2];
    like.dims[like.rank - 1] = matrices.dims[matrices.rank - 1];
    return pfk_view_broadcast(matrices, &like);
}

static void multiply_row(void *arg, size_t index, unsigned worker)
{
    (void)worker;
    const matmul_job *job = arg;
    int64_t row = (int64_t)index, rows = job->out.dims[job->out.rank - 2],
            depth = job->a.dims[job->a.rank - 1];
    pfk_row out = pfk_view_row(&job->out, row);
    const double *a = depth ? (const double *)pfk_view_row(&job->a, row).at : NULL;
    const double *b = depth ? (const double *)pfk_view_row(&job->b, row / rows * depth).at : NULL;
    pfk_ref_matmul_row(a, b, (double *)out.at, depth, out.length);
}

static pf_status size_matmul(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    call->workspace_size =
        sizeof(double) * (size_t)(pf_element_count(&call->in[0].type) + pf_element_count(&call->in[1].type) +
                                  pf_element_count(&call->out[0].type) + 1);
    return PF_OK;
}

static pf_status run_matmul(pf_ctx *cx, pf_call *call)
{
    double *free_space = call->workspace;
    pfk_view a =
        widened(as_matrices(view_of(&call->in[0]), is_transposed_factor(cx, call->op, 0), 0), &free_space);
    pfk_view b =
        widened(as_matrices(view_of(&call->in[1]), is_transposed_factor(cx, call->op, 1), 1), &free_space);
    pfk_view out = view_of(&call->out[0]);
    if (call->in[1].type.rank == 1)
        out = pfk_view_repeat(out, out.rank, 1);
    if (call->in[0].type.rank == 1)
        out = pfk_view_repeat(out, out.rank - 1, 1);
    matmul_job job = {over_batch(a, &out), over_batch(b, &out),
                      pfk_view_doubles(free_space, out.rank, out.dims)};
    pf_parallel(cx, (size_t)pfk_view_row_count(&out), multiply_row, &job);
    if (call->in_count == 3)
        map_in_parallel(cx, "add", (pfk_view[]){job.out, view_of(&call->in[2])}, 2, out);
    else
        pfk_ref_copy(job.out, out);
    return PF_OK;
}

static pf_status accept_formula(pf_ctx *cx, pf_op op)
{
    return pfk_formula_named(pf_op_name(cx, op))->whole || pf_op_is(cx, op, "pow") ||
                   pf_op_is(cx, op, "elementwise_pow")
               ? accept_numbers(cx, op)
               : accept_floats(cx, op);
}

// clang-format off
static const char *const FORMULA_OPS[] = {
    "abs", "ceil", "cos", "elu", "erf", "exp", "floor", "gelu", "log", "reciprocal", "relu", "rsqrt", "sigmoid",
    "sign", "silu", "sin", "sqrt", "square", "tanh", "hardsigmoid", "hardswish", "hardtanh", "increment",
    "leaky_relu", "mish",
    "pow", "relu6", "softplus", "swish", "logical_not", "cast", "scale", "clip", "where", "add", "subtract",
    "multiply", "divide", "remainder", "elementwise_pow", "maximum", "minimum", "equal", "not_equal", "less_than",
    "less_equal", "greater_than", "greater_equal", "logical_and", "logical_or", "logical_xor",
};

#define REDUCTION(name, kind) \
    {REFERENCE(name), .accept = accept_numbers, .reshape = find_reduced_axes, .run = run_reduction, \
     .state_size = sizeof(unsigned), .detail = &(const pfk_reduction){kind}}

static const pf_lowering LOWERINGS[] = {
    REDUCTION("sum", PFK_REDUCE_SUM),
    REDUCTION("mean", PFK_REDUCE_MEAN),
    REDUCTION("max", PFK_REDUCE_MAX),
    REDUCTION("min", PFK_REDUCE_MIN),
    {REFERENCE("argmax"), .accept = accept_numbers, .run = run_arg_extreme},
    {REFERENCE("argmin"), .accept = accept_numbers, .run = run_arg_extreme},
    {REFERENCE("cumsum"), .accept = accept_numbers, .run = run_cumsum},
    {REFERENCE("add_n"), .accept = accept_numbers, .run = run_add_n},
    {REFERENCE("linear_v2"), .accept = accept_floats, .reshape = size_matmul, .run = run_matmul},
    {REFERENCE("matmul"), .accept = accept_floats, .reshape = size_matmul, .run = run_matmul},
};
// clang-format on

PF_PLUGIN(cx)
{
    for (size_t i = 0; i < PF_COUNT(FORMULA_OPS); i++)
        pf_add_lowerings(
            cx, &(pf_lowering){REFERENCE(FORMULA_OPS[i]), .accept = accept_formula, .run = run_formula}, 1);
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
