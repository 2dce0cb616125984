/* Shape inference for batches of matrices. */
#include "kit/base/containers.h"
#include "kit/base/types.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "linalg.h"

typedef struct {
    pf_type batch; /* the axes before the matrices */
    int64_t rows, columns, least;
} matrices;

static matrices matrices_of(pf_ctx *cx, pf_type type)
{
    if (type.rank == 0 || type.rank == 1)
        pf_fail(cx, "%s holds no matrix", pf_type_text(cx, type));
    if (type.rank < 2)
        return (matrices){pf_tensor_type(type.dtype, PF_UNKNOWN, NULL), PF_UNKNOWN, PF_UNKNOWN, PF_UNKNOWN};
    int64_t rows = type.dims[type.rank - 2], columns = type.dims[type.rank - 1];
    int64_t least = rows == columns           ? rows
                    : rows < 0 || columns < 0 ? PF_UNKNOWN
                    : rows < columns          ? rows
                                              : columns;
    return (matrices){pf_tensor_type(type.dtype, type.rank - 2, type.dims), rows, columns, least};
}

static matrices operand_matrices(pf_ctx *cx, pf_op op, size_t i)
{
    return matrices_of(cx, pf_operand_type(cx, op, i));
}

static matrices square_matrices(pf_ctx *cx, pf_op op, size_t i)
{
    matrices x = operand_matrices(cx, op, i);
    x.rows = x.columns = x.least = same_size(cx, x.rows, x.columns, "the sides of its matrices");
    return x;
}

/* Result i has the batch's axes, and then `count` more. */
static pf_status set_batched(pf_ctx *cx, pf_op op, size_t i, pf_type batch, pf_dtype dtype, int count,
                             const int64_t *sizes)
{
    batch.dtype = dtype;
    for (int axis = 0; axis < count && batch.rank != PF_UNKNOWN; axis++)
        insert_axis(cx, &batch, batch.rank, sizes[axis]);
    return pf_set_type(cx, pf_result(cx, op, i), batch);
}

static pf_status set_matrices(pf_ctx *cx, pf_op op, size_t i, pf_type batch, int64_t rows, int64_t columns)
{
    return set_batched(cx, op, i, batch, batch.dtype, 2, (int64_t[]){rows, columns});
}

static pf_status set_empty(pf_ctx *cx, pf_op op, size_t i, pf_dtype dtype)
{
    return pf_set_type(cx, pf_result(cx, op, i), pf_tensor_type(dtype, 1, &(int64_t){0}));
}

static void check_choice(pf_ctx *cx, pf_op op, const char *name, const char *choices)
{
    if (!has_word(choices, pf_attr_string(cx, op, name)))
        pf_fail(cx, "%s is '%s', not one of: %s", name, pf_attr_string(cx, op, name), choices);
}

pf_status infer_cholesky(pf_ctx *cx, pf_op op)
{
    matrices x = square_matrices(cx, op, 0);
    return set_matrices(cx, op, 0, x.batch, x.rows, x.rows);
}

pf_status infer_determinant(pf_ctx *cx, pf_op op)
{
    pf_type batch = square_matrices(cx, op, 0).batch;
    if (pf_op_is(cx, op, "slogdet") && batch.rank != PF_UNKNOWN)
        insert_axis(cx, &batch, 0, 2);
    if (pf_result_count(cx, op) == 2)
        set_batched(cx, op, 1, batch, real_dtype(batch.dtype), 0, NULL);
    return set_result(cx, op, batch);
}

pf_status infer_svd(pf_ctx *cx, pf_op op)
{
    matrices x = operand_matrices(cx, op, 0);
    bool has_vectors = pf_result_count(cx, op) == 3,
         full = has_vectors && pf_attr_bool(cx, op, "full_matrices");
    if (has_vectors) {
        set_matrices(cx, op, 0, x.batch, x.rows, full ? x.rows : x.least);
        set_matrices(cx, op, 2, x.batch, full ? x.columns : x.least, x.columns);
    }
    return set_batched(cx, op, has_vectors, x.batch, real_dtype(x.batch.dtype), 1, &x.least);
}

pf_status infer_qr(pf_ctx *cx, pf_op op)
{
    matrices x = operand_matrices(cx, op, 0);
    int64_t inner = pf_attr_is(cx, op, "mode", "complete") ? x.rows : x.least;
    check_choice(cx, op, "mode", "reduced complete r");
    set_matrices(cx, op, 1, x.batch, inner, x.columns);
    return pf_attr_is(cx, op, "mode", "r") ? set_empty(cx, op, 0, x.batch.dtype)
                                           : set_matrices(cx, op, 0, x.batch, x.rows, inner);
}

pf_status infer_eigen(pf_ctx *cx, pf_op op)
{
    matrices x = square_matrices(cx, op, 0);
    bool hermitian = pf_attr_of(cx, op, "uplo").kind;
    if (hermitian)
        check_choice(cx, op, "uplo", "L U");
    x.batch.dtype = hermitian ? x.batch.dtype : complex_dtype(x.batch.dtype);
    if (pf_result_count(cx, op) == 2)
        set_matrices(cx, op, 1, x.batch, x.rows, x.rows);
    return set_batched(cx, op, 0, x.batch, hermitian ? real_dtype(x.batch.dtype) : x.batch.dtype, 1, &x.rows);
}

pf_status infer_lu(pf_ctx *cx, pf_op op)
{
    matrices x = operand_matrices(cx, op, 0);
    set_batched(cx, op, 1, x.batch, PF_I32, 1, &x.least);
    set_batched(cx, op, 2, x.batch, PF_I32, !x.batch.rank && pf_attr_bool(cx, op, "vector_info"),
                &(int64_t){1});
    return set_matrices(cx, op, 0, x.batch, x.rows, x.columns);
}

static void check_pivots(pf_ctx *cx, pf_op op, size_t i, matrices factors)
{
    if (factors.batch.rank != PF_UNKNOWN) {
        insert_axis(cx, &factors.batch, factors.batch.rank, factors.least);
        same_shape(cx, factors.batch, pf_operand_type(cx, op, i), "its factors and their pivots");
    }
}

pf_status infer_lu_unpack(pf_ctx *cx, pf_op op)
{
    matrices x = operand_matrices(cx, op, 0);
    check_pivots(cx, op, 1, x);
    set_matrices(cx, op, 1, x.batch, x.rows, x.least);
    set_matrices(cx, op, 2, x.batch, x.least, x.columns);
    return set_matrices(cx, op, 0, x.batch, x.rows, x.rows);
}

size_t coefficients_operand(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "cholesky_solve") || pf_op_is(cx, op, "lu_solve");
}

bool solves_vectors(pf_ctx *cx, pf_op op)
{
    if (!pf_op_is(cx, op, "solve"))
        return false;
    pf_type a = pf_operand_type(cx, op, 0), b = pf_operand_type(cx, op, 1);
    bool is_batch = b.rank == a.rank - 1;
    for (int axis = 0; is_batch && axis < b.rank; axis++)
        is_batch = a.dims[axis] == b.dims[axis];
    return b.rank == 1 || is_batch;
}

/* Whether dynamic dimensions hide if the right side is a batch of vectors or of matrices. */
static bool may_solve_vectors(pf_ctx *cx, pf_op op)
{
    pf_type a = pf_operand_type(cx, op, 0), b = pf_operand_type(cx, op, 1);
    bool may = pf_op_is(cx, op, "solve") && b.rank > 1 && b.rank == a.rank - 1, is_dynamic = false;
    for (int axis = 0; may && axis < b.rank; axis++) {
        is_dynamic |= a.dims[axis] < 0 || b.dims[axis] < 0;
        may = a.dims[axis] == b.dims[axis] || a.dims[axis] < 0 || b.dims[axis] < 0;
    }
    return may && is_dynamic;
}

pf_status infer_solve(pf_ctx *cx, pf_op op)
{
    size_t left = coefficients_operand(cx, op);
    matrices a = square_matrices(cx, op, left);
    pf_type right = pf_operand_type(cx, op, !left);
    if (may_solve_vectors(cx, op) || right.rank == PF_UNKNOWN)
        return set_unsized_result(cx, op, a.batch.dtype, PF_UNKNOWN);
    bool vectors = solves_vectors(cx, op);
    if (vectors)
        insert_axis(cx, &right, right.rank, 1);
    if (pf_op_is(cx, op, "lu_solve")) {
        check_choice(cx, op, "trans", "N T C");
        check_pivots(cx, op, 2, a);
    }
    matrices b = matrices_of(cx, right);
    int64_t sizes[] = {same_size(cx, a.rows, b.rows, "the rows of its two sides"), b.columns};
    return set_batched(cx, op, 0, broadcast_types(cx, a.batch, b.batch), a.batch.dtype, vectors ? 1 : 2,
                       sizes);
}

pf_status infer_lstsq(pf_ctx *cx, pf_op op)
{
    matrices a = operand_matrices(cx, op, 0), b = operand_matrices(cx, op, 1);
    pf_type batch = same_shape(cx, a.batch, b.batch, "the batches of its two sides");
    int64_t rows = same_size(cx, a.rows, b.rows, "the rows of its two sides");
    check_choice(cx, op, "driver", "gels gelsy gelsd gelss");
    if (pf_attr_is(cx, op, "driver", "gelsy") || (rows >= 0 && rows <= a.columns))
        set_empty(cx, op, 1, batch.dtype);
    else if (rows < 0 || a.columns < 0)
        pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(batch.dtype, PF_UNKNOWN, NULL));
    else
        set_batched(cx, op, 1, batch, batch.dtype, 1, &b.columns);
    set_batched(cx, op, 2, batch, PF_I32, 0, NULL);
    set_batched(cx, op, 3, batch, batch.dtype, 1, &a.least);
    return set_matrices(cx, op, 0, batch, a.columns, b.columns);
}
