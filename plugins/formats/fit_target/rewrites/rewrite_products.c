/* Decomposes einsum and the other matrix products into a plain matmul, or into multiplications and sums. */
#include "kit/ops/einsum.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "traits.h"

#include <math.h>

/* An operand of an einsum, as it is simplified. */
typedef struct {
    pf_value value;
    int rank, labels[PF_MAX_RANK];
} labelled;

static int axis_labelled(const int *labels, int rank, int label)
{
    for (int axis = 0; axis < rank; axis++)
        if (labels[axis] == label)
            return axis;
    return -1;
}

static bool has_label(const labelled *x, int label)
{
    return axis_labelled(x->labels, x->rank, label) >= 0;
}

static void drop_label(labelled *x, int axis)
{
    memmove(&x->labels[axis], &x->labels[axis + 1], (size_t)(--x->rank - axis) * sizeof *x->labels);
}

/* Removes an operand's axes of size 1, which broadcast, and takes the diagonal of each repeated label. */
static labelled simplified(pf_ctx *cx, pf_value value, const einsum_term *term)
{
    labelled x = {value, term->rank};
    memcpy(x.labels, term->labels, sizeof x.labels);
    for (int axis = x.rank; axis--;)
        if (pf_type_of(cx, x.value).dims[axis] == 1) {
            x.value = build_squeeze(cx, x.value, axis);
            drop_label(&x, axis);
        }
    for (int axis = 0; axis < x.rank; axis++) {
        int label = x.labels[axis], earlier = axis_labelled(x.labels, axis, label);
        if (earlier < 0)
            continue;
        x.value = build_diagonal(cx, x.value, earlier, axis, 0);
        drop_label(&x, axis);
        drop_label(&x, earlier);
        x.labels[x.rank++] = label;
        axis = 0;
    }
    return x;
}

static void sum_unshared_axes(pf_ctx *cx, labelled *x, const labelled *other, const labelled *result)
{
    pf_dtype dtype = dtype_of_value(cx, x->value);
    for (int axis = x->rank; axis--;)
        if (!has_label(other, x->labels[axis]) && !has_label(result, x->labels[axis])) {
            x->value = build_cast(cx, build_reduction(cx, "sum", x->value, axis, false), dtype);
            drop_label(x, axis);
        }
}

/* Transposes x to the order of `wanted`'s labels. A label that x lacks gets an axis of size 1. */
static pf_value build_arranged(pf_ctx *cx, const labelled *x, const labelled *wanted)
{
    int64_t order[PF_MAX_RANK];
    int count = 0;
    bool moves = false;
    for (int i = 0; i < wanted->rank; i++)
        if (has_label(x, wanted->labels[i])) {
            order[count] = axis_labelled(x->labels, x->rank, wanted->labels[i]);
            moves |= order[count] != count;
            count++;
        }
    pf_value value = moves ? build_transpose(cx, x->value, order, count) : x->value;
    for (int i = 0; i < wanted->rank; i++)
        value = has_label(x, wanted->labels[i]) ? value : build_unsqueeze(cx, value, i);
    return value;
}

/* Appends those of x's labels that `other` and `result` have or lack, as asked. Returns the new rank. */
static int append_labels(labelled *to, const labelled *x, const labelled *other, bool shared,
                         const labelled *result, bool kept)
{
    for (int axis = 0; axis < x->rank; axis++)
        if (has_label(other, x->labels[axis]) == shared && has_label(result, x->labels[axis]) == kept)
            to->labels[to->rank++] = x->labels[axis];
    return to->rank;
}

/* Multiplies [batch..., rows, inner] by [batch..., inner, columns]. Rows, inner and columns may each be
 * several axes. */
static labelled contracted(pf_ctx *cx, const labelled *x, const labelled *y, const labelled *result)
{
    labelled left = {0};
    int batch = append_labels(&left, x, y, true, result, true);
    labelled right = left;
    int rows_end = append_labels(&left, x, y, false, result, true);
    labelled product = left;
    int inner_end = append_labels(&right, x, y, true, result, false);
    append_labels(&left, x, y, true, result, false);
    append_labels(&right, y, x, false, result, true);
    append_labels(&product, y, x, false, result, true);
    left.value = build_arranged(cx, x, &left);
    right.value = build_arranged(cx, y, &right);
    pf_value a = build_merge_axes(cx, build_merge_axes(cx, left.value, rows_end, left.rank), batch, rows_end);
    pf_value b =
        build_merge_axes(cx, build_merge_axes(cx, right.value, inner_end, right.rank), batch, inner_end);
    pf_value sizes[PF_MAX_RANK];
    for (int axis = 0; axis < product.rank; axis++)
        sizes[axis] = axis < batch      ? build_number(cx, 0)
                      : axis < rows_end ? build_size(cx, left.value, axis)
                                        : build_size(cx, right.value, axis - rows_end + inner_end);
    product.value = build_reshape(cx, build_binary(cx, "matmul", a, b), sizes, product.rank);
    return product;
}

static bool decompose_einsum(pf_ctx *cx, pf_op op, pf_value *results)
{
    einsum_equation equation;
    if (!read_equation(cx, op, &equation))
        return false;
    labelled result = {.rank = equation.result.rank}, y = {0};
    memcpy(result.labels, equation.result.labels, sizeof result.labels);
    labelled x = simplified(cx, pf_operand(cx, op, 0), &equation.operands[0]);
    if (pf_operand_count(cx, op) == 2)
        y = simplified(cx, pf_operand(cx, op, 1), &equation.operands[1]);
    sum_unshared_axes(cx, &x, &y, &result);
    if (y.value.id)
        sum_unshared_axes(cx, &y, &x, &result);
    if (append_labels(&(labelled){0}, &x, &y, true, &result, false)) {
        x = contracted(cx, &x, &y, &result);
        y.value = (pf_value){0};
    }
    results[0] = build_arranged(cx, &x, &result);
    if (y.value.id)
        results[0] = build_binary(cx, "multiply", results[0], build_arranged(cx, &y, &result));
    return true;
}

static pf_value build_summed_product(pf_ctx *cx, pf_value x, pf_value y, int axis)
{
    pf_value total = build_reduction(cx, "sum", build_binary(cx, "multiply", x, y), axis, false);
    return build_cast(cx, total, dtype_of_value(cx, x));
}

static bool decompose_dot(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = build_summed_product(cx, x, pf_operand(cx, op, 1), rank_of_value(cx, x) - 1);
    return true;
}

static bool multiply_plain_matrices(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value factors[2];
    bool vectors[2], changed = false;
    for (int i = 0; i < 2; i++) {
        factors[i] = pf_operand(cx, op, (size_t)i);
        int rank = rank_of_value(cx, factors[i]);
        vectors[i] = rank == 1;
        if (vectors[i])
            factors[i] = build_unsqueeze(cx, factors[i], i);
        else if (pf_attr_bool(cx, op, i ? "transpose_y" : "transpose_x"))
            factors[i] = build_move_axis(cx, factors[i], rank - 1, rank - 2);
        changed |= factors[i].id != pf_operand(cx, op, (size_t)i).id;
    }
    if (!changed)
        return false;
    results[0] = build_binary(cx, "matmul", factors[0], factors[1]);
    for (int i = 0, last = rank_of_value(cx, results[0]) - 1; i < 2; last -= vectors[i++])
        results[0] = vectors[i] ? build_squeeze(cx, results[0], last - 1 + i) : results[0];
    return true;
}

/* Expands both operands' batch axes to the result's, and merges them into one axis. */
static bool multiply_equal_batches(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = rank_of_value(cx, pf_result(cx, op, 0));
    pf_value factors[2], sizes[PF_MAX_RANK], one = build_number(cx, 1);
    if (pf_operand_type(cx, op, 0).rank < 2 || pf_operand_type(cx, op, 1).rank < 2 || rank < 3)
        return false;
    for (size_t i = 0; i < 2; i++)
        factors[i] = build_with_rank(cx, pf_operand(cx, op, i), rank);
    for (int axis = 0; axis < rank - 2; axis++) {
        pf_value own = build_size(cx, factors[0], axis), other = build_size(cx, factors[1], axis);
        int64_t known = pf_type_of(cx, pf_result(cx, op, 0)).dims[axis];
        sizes[axis] = known >= 0 ? build_number(cx, known)
                                 : build_where(cx, build_binary(cx, "equal", own, one), other, own);
    }
    for (size_t i = 0; i < 2; i++) {
        for (int axis = rank - 2; axis < rank; axis++)
            sizes[axis] = build_size(cx, factors[i], axis);
        factors[i] = build_merge_axes(cx, build_expand(cx, factors[i], sizes, rank), 0, rank - 2);
    }
    pf_value product = pf_result(cx, build_like(cx, op, "matmul", factors, 2, "", 1), 0);
    assume_equal_batches(cx, product);
    for (int axis = 1; axis < 3; axis++)
        sizes[rank - 3 + axis] = build_size(cx, product, axis);
    results[0] = build_reshape(cx, product, sizes, rank);
    return true;
}

/* Computes a matmul elementwise, for dtypes that a reader's matmul lacks. */
static bool multiply_and_sum(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1);
    if (rank_of_value(cx, x) < 2 || rank_of_value(cx, y) < 2 || pf_attr_bool(cx, op, "transpose_x") ||
        pf_attr_bool(cx, op, "transpose_y"))
        return false;
    x = build_unsqueeze(cx, x, rank_of_value(cx, x));
    y = build_unsqueeze(cx, y, rank_of_value(cx, y) - 2);
    results[0] = build_summed_product(cx, x, y, rank_of_value(cx, pf_result(cx, op, 0)) - 1);
    return is_affordable(cx, x, y);
}

static bool decompose_bilinear(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value partial = build_binary(cx, "matmul", pf_operand(cx, op, 0), pf_operand(cx, op, 2));
    results[0] = build_move_axis(cx, build_summed_product(cx, partial, pf_operand(cx, op, 1), 2), 0, 1);
    if (pf_operand(cx, op, 3).id)
        results[0] = build_binary(cx, "add", results[0], pf_operand(cx, op, 3));
    return true;
}

/* Computes the real or imaginary part of a real signal's spectrum along one axis, as a matmul with cosines or
 * sines. */
static pf_value build_spectrum_part(pf_ctx *cx, pf_op fourier, int axis, bool imaginary)
{
    pf_value x = pf_operand(cx, fourier, 0);
    int last = rank_of_value(cx, x) - 1;
    int64_t dims[] = {pf_type_of(cx, x).dims[axis], pf_type_of(cx, pf_result(cx, fourier, 0)).dims[axis]};
    bool forward = pf_attr_bool(cx, fourier, "forward");
    double scale = pf_attr_is(cx, fourier, "normalization", "ortho") ? 1 / sqrt((double)dims[0])
                   : pf_attr_is(cx, fourier, "normalization", "forward") == forward ? 1 / (double)dims[0]
                                                                                    : 1;
    pf_tensor waves = {pf_tensor_type(dtype_of_value(cx, x), 2, dims)};
    pf_value matrix = pf_new_constant(cx, &waves, true);
    for (int64_t i = 0; waves.data && i < dims[0] * dims[1]; i++) {
        double angle =
            (forward ? -2 : 2) * M_PI * (double)(i / dims[1] * (i % dims[1]) % dims[0]) / (double)dims[0];
        pf_put_float(cx, &waves, (size_t)i, scale * (imaginary ? sin(angle) : cos(angle)));
    }
    return build_move_axis(cx, build_binary(cx, "matmul", build_move_axis(cx, x, axis, last), matrix), last,
                           axis);
}

/* Computes a part or the magnitude of an FFT directly, for readers without complex numbers. */
static bool take_part_of_spectrum(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { LONGEST_SIGNAL = 4096 };
    pf_op fourier = pf_producer(cx, pf_operand(cx, op, 0));
    if (!pf_op_is(cx, fourier, "fft_r2c") || pf_attr_ints(cx, fourier, "axes").len != 1 ||
        !has_an_axis(cx, fourier))
        return false;
    pf_type signal = pf_operand_type(cx, fourier, 0);
    int axis = checked_axis(cx, pf_attr_ints(cx, fourier, "axes").at[0], signal.rank);
    if (signal.dims[axis] < 1 || signal.dims[axis] > LONGEST_SIGNAL)
        return false;
    results[0] = build_spectrum_part(cx, fourier, axis, pf_op_is(cx, op, "imag"));
    if (pf_op_is(cx, op, "abs"))
        results[0] = EXPRESSION(cx, "sqrt(add(multiply(real, real), multiply(imaginary, imaginary)))",
                                results[0], build_spectrum_part(cx, fourier, axis, true));
    return true;
}

const rewrite PRODUCT_REWRITES[] = {
    {"einsum", .build = decompose_einsum},
    {"dot", .build = decompose_dot, .applies = has_an_axis},
    {"matmul", .build = multiply_plain_matrices, .applies = has_an_axis},
    {"matmul", .build = multiply_equal_batches, .applies = has_an_axis},
    {"matmul", .build = multiply_and_sum, .applies = has_an_axis},
    {"bilinear", .build = decompose_bilinear, .applies = has_an_axis},
    {"real imag abs", .build = take_part_of_spectrum},
    {0},
};
