/* Lowers ops on complex numbers to real ops on their two parts, as MLIR's ComplexToStandard does. Each ends
 * in the op `complex`, which the next one looks through. Transcendental functions have kernels instead. */
#include "expand_ops.h"
#include "kit/base/containers.h"
#include "kit/base/types.h"

typedef struct {
    pf_value real, imaginary;
} parts;

static bool holds_complex(pf_ctx *cx, pf_value value)
{
    return is_complex(dtype_of_value(cx, value));
}

bool touches_complex(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (holds_complex(cx, pf_operand(cx, op, i)))
            return true;
    return pf_result_count(cx, op) && holds_complex(cx, pf_result(cx, op, 0));
}

static pf_value zeros_like(pf_ctx *cx, pf_value x)
{
    return build_full_like(cx, x, dtype_of_value(cx, x), 0);
}

#define PARTS_NOTE "has_whole_parts"

static pf_value joined(pf_ctx *cx, parts z)
{
    pf_value made = pf_build(cx, "complex", (pf_value[]){z.real, z.imaginary}, 2, NULL, 0);
    pf_set_note(cx, made, pf_bool_attr(PARTS_NOTE, true));
    return made;
}

/* Whether a value comes from a `complex` that does not broadcast. */
static bool has_whole_parts(pf_ctx *cx, pf_value z)
{
    pf_op maker = pf_producer(cx, z);
    return pf_op_is(cx, maker, "complex") &&
           (pf_note(cx, z, PARTS_NOTE).kind ||
            pf_same_type(cx, pf_operand(cx, maker, 0), pf_operand(cx, maker, 1)));
}

static parts parts_of(pf_ctx *cx, pf_value z)
{
    pf_op maker = pf_producer(cx, z);
    if (!holds_complex(cx, z))
        return (parts){z, zeros_like(cx, z)};
    if (has_whole_parts(cx, z))
        return (parts){pf_operand(cx, maker, 0), pf_operand(cx, maker, 1)};
    pf_value real = build_unary(cx, "real", z);
    return (parts){real, build_unary(cx, "imag", z)};
}

static parts operand_parts(pf_ctx *cx, pf_op op, size_t i)
{
    return parts_of(cx, pf_operand(cx, op, i));
}

/* The operands of a copy of the op for each part. Those that are not complex serve both. */
static void split_operands(pf_ctx *cx, pf_op op, value_list *real, value_list *imaginary)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        parts z = holds_complex(cx, operand) ? parts_of(cx, operand) : (parts){operand, operand};
        PUSH(cx, *real, z.real);
        PUSH(cx, *imaginary, z.imaginary);
    }
}

/* The attribute `zeroed` is a real number that the op adds or fills with. */
static pf_op build_real_copy(pf_ctx *cx, pf_op op, const pf_value *operands, const char *zeroed)
{
    op_description own = describe_op(cx, op);
    for (pf_attr *attr = own.attrs; attr < own.attrs + own.attr_count; attr++) {
        if (attr->kind == PF_ATTR_DTYPE)
            attr->integer = real_dtype((pf_dtype)attr->integer);
        if (has_word(zeroed, attr->name))
            attr->real = 0;
    }
    pf_op copy =
        pf_create(cx, own.name, operands, own.operand_count, own.attrs, own.attr_count, own.result_count);
    pf_infer(cx, copy);
    return copy;
}

/* The operand that may hold real numbers which the op adds or fills with, or SIZE_MAX. */
static size_t filler_operand(pf_ctx *cx, pf_op op)
{
    const char *name = pf_op_name(cx, op);
    return strcmp(name, "full") == 0                                ? 0
           : has_word("add subtract full_like pad set_value", name) ? 1
           : strcmp(name, "masked_fill") == 0                       ? 2
                                                                    : SIZE_MAX;
}

/* An op that is linear in its complex operands works on each part alone. */
static void lower_linear(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list real = {0}, imaginary = {0};
    split_operands(cx, op, &real, &imaginary);
    size_t filler = filler_operand(cx, op);
    if (filler < imaginary.len && !holds_complex(cx, pf_operand(cx, op, filler))) {
        pf_type type = pf_type_of(cx, real.at[filler]);
        imaginary.at[filler] =
            pf_element_count(&type) == 1 ? pf_constant(cx, type, NULL) : zeros_like(cx, real.at[filler]);
    }
    pf_op first = build_real_copy(cx, op, real.at, "");
    pf_op second = build_real_copy(cx, op, imaginary.at, "bias pad_value padding_value");
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = holds_complex(cx, pf_result(cx, op, i))
                         ? joined(cx, (parts){pf_result(cx, first, i), pf_result(cx, second, i)})
                         : pf_result(cx, first, i);
}

/* The op is linear in each operand. Each choice of parts gives a term, times i for each imaginary one. */
static void lower_multilinear(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list sides[2] = {{0}};
    size_t count = pf_operand_count(cx, op);
    pf_value *chosen = pf_alloc(cx, count, sizeof *chosen), sums[2] = {{0}};
    for (size_t i = 0; i < count; i++) {
        parts z = operand_parts(cx, op, i);
        PUSH(cx, sides[0], z.real);
        PUSH(cx, sides[1], z.imaginary);
    }
    for (unsigned choice = 0; choice < 1U << count && !pf_check(cx); choice++) {
        for (size_t i = 0; i < count; i++)
            chosen[i] = sides[choice >> i & 1].at[i];
        pf_value term = pf_result(cx, build_real_copy(cx, op, chosen, ""), 0);
        int power = __builtin_popcount(choice);
        pf_value *sum = &sums[power % 2];
        *sum = sum->id ? build_binary(cx, power & 2 ? "subtract" : "add", *sum, term) : term;
    }
    results[0] = joined(cx, (parts){sums[0], sums[1]});
}

/* The divisor is scaled first, so that its squares cannot overflow. */
static parts quotient(pf_ctx *cx, parts x, parts y)
{
    pf_value scale = EXPRESSION(cx, "maximum(abs(c), abs(d))", y.real, y.imaginary);
    pf_value c = build_binary(cx, "divide", y.real, scale),
             d = build_binary(cx, "divide", y.imaginary, scale);
    pf_value norm = EXPRESSION(cx, "multiply(add(multiply(c, c), multiply(d, d)), scale)", c, d, scale);
    pf_value real =
        EXPRESSION(cx, "divide(add(multiply(a, c), multiply(b, d)), norm)", x.real, c, x.imaginary, d, norm);
    return (parts){real, EXPRESSION(cx, "divide(subtract(multiply(b, c), multiply(a, d)), norm)", x.imaginary,
                                    c, x.real, d, norm)};
}

static void lower_division(pf_ctx *cx, pf_op op, pf_value *results)
{
    parts y = operand_parts(cx, op, pf_operand_count(cx, op) - 1), x = {build_scalar_like(cx, y.real, 1)};
    x.imaginary = build_scalar_like(cx, y.real, 0);
    results[0] = joined(cx, quotient(cx, pf_op_is(cx, op, "divide") ? operand_parts(cx, op, 0) : x, y));
}

static void lower_square(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_binary(cx, "multiply", pf_operand(cx, op, 0), pf_operand(cx, op, 0));
}

static void lower_exp(pf_ctx *cx, pf_op op, pf_value *results)
{
    parts z = operand_parts(cx, op, 0);
    pf_value size = build_unary(cx, "exp", z.real),
             real = EXPRESSION(cx, "multiply(size, cos(b))", size, z.imaginary);
    results[0] = joined(cx, (parts){real, EXPRESSION(cx, "multiply(size, sin(b))", size, z.imaginary)});
}

static pf_value is_nonzero(pf_ctx *cx, parts z)
{
    return EXPRESSION(cx, "logical_or(not_equal(a, 0), not_equal(b, 0))", z.real, z.imaginary);
}

static void lower_cast(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_dtype dtype = pf_attr_dtype(cx, op, "dtype");
    pf_value x = pf_operand(cx, op, 0);
    parts z = parts_of(cx, holds_complex(cx, x) ? x : build_cast(cx, x, real_dtype(dtype)));
    pf_value real = dtype == PF_BOOL ? is_nonzero(cx, z) : build_cast(cx, z.real, real_dtype(dtype));
    results[0] =
        is_complex(dtype) ? joined(cx, (parts){real, build_cast(cx, z.imaginary, real_dtype(dtype))}) : real;
}

/* A test of both parts, which must hold for both or for either. */
static void lower_predicate(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list real = {0}, imaginary = {0};
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        parts z = operand_parts(cx, op, i);
        PUSH(cx, real, z.real);
        PUSH(cx, imaginary, z.imaginary);
    }
    pf_value first = pf_result(cx, build_real_copy(cx, op, real.at, ""), 0);
    results[0] = build_binary(
        cx, has_word("equal equal_all isfinite", pf_op_name(cx, op)) ? "logical_and" : "logical_or", first,
        pf_result(cx, build_real_copy(cx, op, imaginary.at, ""), 0));
}

/* Paddle orders complex numbers by their real parts, and then by their imaginary ones. */
static void lower_order(pf_ctx *cx, pf_op op, pf_value *results)
{
    parts x = operand_parts(cx, op, 0), y = operand_parts(cx, op, 1);
    const char *name = pf_op_name(cx, op);
    results[0] = EXPRESSION(cx,
                            pf_text(cx, "logical_or(%s(a, c), logical_and(equal(a, c), %s(b, d)))",
                                    *name == 'l' ? "less_than" : "greater_than", name),
                            x.real, y.real, x.imaginary, y.imaginary);
}

/* The distance is close to zero, relative to y's size. That is isclose(|y| + distance, |y|). */
static void lower_closeness(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1),
             size = build_cast(cx, build_unary(cx, "abs", y), PF_F64);
    pf_value distance = build_cast(cx, EXPRESSION(cx, "abs(subtract(x, y))", x, y), PF_F64);
    pf_value operands[] = {build_binary(cx, "add", size, distance), size, pf_operand(cx, op, 2),
                           pf_operand(cx, op, 3)};
    results[0] = pf_result(cx, build_real_copy(cx, op, operands, ""), 0);
}

static void lower_truth(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list truths = {0};
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        PUSH(cx, truths, holds_complex(cx, operand) ? is_nonzero(cx, parts_of(cx, operand)) : operand);
    }
    results[0] = pf_result(cx, build_real_copy(cx, op, truths.at, ""), 0);
}

/* The op reads only the shape of its complex operand. */
static void lower_measure(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = pf_result(cx, build_real_copy(cx, op, (pf_value[]){operand_parts(cx, op, 0).real}, ""), 0);
}

static void lower_eye(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_op copy = build_real_copy(cx, op, (pf_value[]){pf_operand(cx, op, 0), pf_operand(cx, op, 1)}, "");
    results[0] = joined(cx, parts_of(cx, pf_result(cx, copy, 0)));
}

static void lower_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value sizes = build_unary(cx, "abs", pf_operand(cx, op, 0));
    results[0] = joined(
        cx,
        parts_of(cx,
                 pf_result(cx, build_real_copy(cx, op, (pf_value[]){sizes, pf_operand(cx, op, 1)}, ""), 0)));
}

static void take_part(pf_ctx *cx, pf_op op, pf_value *results)
{
    parts z = operand_parts(cx, op, 0);
    results[0] = pf_op_is(cx, op, "real") ? z.real : z.imaginary;
}

decomposer *complex_decomposer_of(pf_ctx *cx, pf_op op)
{
    enum { MOST_FACTORS = 6 };
    static const struct {
        const char *ops;
        decomposer *decompose;
    } LOWERINGS[] = {
        {"add add_n assign broadcast_tensors concat cumsum diag diag_embed diagonal empty empty_like expand "
         "expand_as flatten flip fold "
         "frame full full_like gather gather_nd index_add index_put index_sample index_select masked_fill "
         "masked_select mean "
         "mean_all meshgrid multiplex overlap_add pad pad3d reshape roll round scale scatter scatter_nd_add "
         "set_value slice split "
         "split_with_num squeeze stack strided_slice subtract sum take_along_axis tile transpose tril triu "
         "unbind unsqueeze unstack where",
         lower_linear},
        {"cross dot einsum matmul multiply", lower_multilinear},
        {"divide reciprocal", lower_division},
        {"square", lower_square},
        {"exp", lower_exp},
        {"cast", lower_cast},
        {"equal equal_all not_equal isfinite isinf isnan", lower_predicate},
        {"greater_equal greater_than less_equal less_than", lower_order},
        {"all any logical_and logical_not logical_or logical_xor nonzero", lower_truth},
        {"is_empty numel shape shape64", lower_measure},
        {"allclose isclose", lower_closeness},
        {"eye", lower_eye},
        {"frobenius_norm", lower_norm},
    };
    if (!touches_complex(cx, op) || !pf_schema_of(cx, op))
        return NULL;
    const char *name = pf_op_name(cx, op);
    if (has_word("real imag", name))
        return has_whole_parts(cx, pf_operand(cx, op, 0)) ? take_part : NULL;
    if (strcmp(name, "einsum") == 0 && pf_operand_count(cx, op) > MOST_FACTORS)
        return NULL;
    for (size_t i = 0; i < PF_COUNT(LOWERINGS); i++)
        if (has_word(LOWERINGS[i].ops, name))
            return LOWERINGS[i].decompose;
    return NULL;
}
