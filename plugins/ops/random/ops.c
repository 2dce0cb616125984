/* ops_random: sampling from distributions. docs/plugins.md explains the columns. */
#include "kit/lowering/reference.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

static pf_status infer_multinomial(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    int64_t count = PF_UNKNOWN;
    if (type.rank == 0 || type.rank > 2)
        return pf_fail(cx, "%s is neither a distribution nor a batch of them", pf_type_text(cx, type));
    if (pf_known_ints(cx, pf_operand(cx, op, 1), &count, 1) == 1)
        number_within(cx, count, 0, INT32_MAX, "the number of samples");
    type.dtype = PF_I64;
    if (type.rank > 0)
        type.dims[type.rank - 1] = count;
    return set_result(cx, op, type);
}

static pf_status infer_along_axis(pf_ctx *cx, pf_op op)
{
    pf_attr axis = pf_attr_of(cx, op, "axis");
    int rank = pf_operand_type(cx, op, 0).rank;
    if (rank != PF_UNKNOWN)
        checked_axis(cx, axis.kind ? axis.integer : -1, rank);
    return infer_like_first_operand(cx, op);
}

static pf_status infer_binomial(pf_ctx *cx, pf_op op)
{
    pf_type type =
        same_shape(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1), "its counts and its chances");
    type.dtype = PF_I64;
    return set_result(cx, op, type);
}

/* With an operand, one size comes from it. */
static pf_status infer_from_attrs(pf_ctx *cx, pf_op op)
{
    pf_ints shape = pf_attr_ints(cx, op, "shape");
    pf_type type =
        pf_tensor_type(pf_attr_dtype(cx, op, "dtype"),
                       (int)number_within(cx, (int64_t)shape.len, 0, PF_MAX_RANK, "its rank"), shape.at);
    if (pf_operand_count(cx, op) && type.rank) {
        pf_type x = pf_operand_type(cx, op, 0);
        type.dims[checked_axis(cx, pf_attr_int(cx, op, "output_dim_idx"), type.rank)] =
            x.rank < 1 ? PF_UNKNOWN : x.dims[checked_axis(cx, pf_attr_int(cx, op, "input_dim_idx"), x.rank)];
    }
    for (int axis = 0; axis < type.rank && !pf_operand_count(cx, op); axis++)
        number_within(cx, type.dims[axis], 0, INT64_MAX, "a size");
    return set_result(cx, op, type);
}

static pf_status infer_seed(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, pf_tensor_type(PF_I32, 1, &(int64_t){1}));
}

// clang-format off
#define LIKE(name, attrs, mappings) {name, "x -> out " attrs, infer_like_first_operand, PF_OP_NO_FOLD, mappings}
#define RANGE "min: float = -1, max: float = 1, seed: int = 0"
#define NO_DIAGONAL " {+diag_num:i32=0, ?diag_step:i32=0, ?diag_val:f32=1}"

static const pf_op_def OPS[] = {
    {"multinomial", "x, count -> out {replacement: bool = false}", infer_multinomial, PF_OP_NO_FOLD,
     "pir multinomial; legacy multinomial(X, num_samples:i32=1) -> Out"},
    {"gumbel_softmax", "x -> out {temperature: float = 1, hard: bool = false, axis: int = -1}", infer_along_axis, PF_OP_NO_FOLD,
     "pir gumbel_softmax; legacy gumbel_softmax(X) -> Out"},
    {"dirichlet", "alpha -> out", infer_along_axis, PF_OP_NO_FOLD, "pir dirichlet; legacy dirichlet(Alpha) -> Out"},
    {"binomial", "count, chance -> out", infer_binomial, PF_OP_NO_FOLD, "pir binomial"},
    LIKE("bernoulli", "", "pir bernoulli; legacy bernoulli(X) -> Out"),
    LIKE("poisson", "", "pir poisson; legacy poisson(X) -> Out"),
    LIKE("standard_gamma", "", "pir standard_gamma"),

    /* These read only x's type. */
    LIKE("exponential", "{lambda: float = 1}", "pir exponential_ {lambda=lam} @in_place; legacy exponential(X) -> Out"),
    LIKE("gaussian_like", "{mean: float = 0, std: float = 1, seed: int = 0}", "pir gaussian_inplace; legacy gaussian_inplace(x) -> out"),
    LIKE("uniform_like", "{" RANGE "}", "pir uniform_inplace" NO_DIAGONAL "; legacy uniform_random_inplace(X) -> Out" NO_DIAGONAL),
    LIKE("randint_like", "{low: int, high: int}", "pir random {low=from:i64, high=to:i64}"),
    {"uniform_batch_size_like", "x -> out {shape: ints, input_dim_idx: int = 0, output_dim_idx: int = 0, " RANGE ", dtype: dtype = f32}",
     infer_from_attrs, PF_OP_NO_FOLD, "pir uniform_random_batch_size_like" NO_DIAGONAL "; legacy uniform_random_batch_size_like(Input) -> Out" NO_DIAGONAL},

    /* Its bounds are numbers, or with in_deviations count deviations from the mean. */
    {"truncated_gaussian", "-> out {shape: ints, mean: float = 0, std: float = 1, seed: int = 0, a: float = -2, b: float = 2,"
     " in_deviations: bool = false, dtype: dtype = f32}",
     infer_from_attrs, PF_OP_NO_FOLD, "pir truncated_gaussian_random {in_deviations==false, ?place:place};"
     "legacy truncated_gaussian_random() -> Out {a==-2, b==2, in_deviations==true}"},
    {"seed", "-> out {seed: int = 0}", infer_seed, PF_OP_NO_FOLD,
     "pir seed {+deterministic:bool=false, ?rng_name:string=none, ?force_cpu:bool=false}; legacy seed() -> Out {+deterministic:bool=false}"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
