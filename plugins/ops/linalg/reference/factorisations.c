/* Reference lowerings that factorise matrices, and the determinants and spectra that come of that. */
#include "lapack.h"

#include <complex.h>
#include <math.h>

#define DIVERGES "has a spectrum that LAPACK could not find"

static int least_side(matrix a)
{
    return a.rows < a.columns ? a.rows : a.columns;
}

static bool is_finite(matrix a)
{
    for (int64_t i = 0; a.at && i < (int64_t)a.rows * a.columns * a.parts; i++)
        if (!isfinite(a.at[i]))
            return false;
    return true;
}

static void store_number(const problem *one, size_t result, double complex z, int parts)
{
    store_matrix(one, result, (matrix){(double[]){creal(z), cimag(z)}, 1, 1, parts});
}

/* The determinant is the product of U's diagonal, negated by each exchange of rows. */
static void find_determinant(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2);
    int *pivots = pf_alloc(cx, (size_t)a.rows + 1, sizeof *pivots);
    double complex product = is_finite(a) ? 1 : NAN, sign = product;
    double logarithm = creal(product) - 1;
    if (pf_check(cx))
        return;
    bool factorised =
        a.rows && product == 1 && one->routines->getrf(ROW_MAJOR, a.rows, a.rows, a.at, a.rows, pivots) >= 0;
    for (int i = 0; factorised && i < a.rows; i++) {
        double complex pivot =
            (pivots[i] == i + 1 ? 1 : -1) *
            __builtin_complex(element_of(a, i, i)[0], a.parts == 2 ? element_of(a, i, i)[1] : 0);
        product *= pivot;
        sign *= pivot == 0 ? 0 : pivot / cabs(pivot);
        logarithm += log(cabs(pivot));
    }
    store_number(one, 0, pf_op_is(cx, one->call->op, "det") ? product : sign, a.parts);
    problem second_half = *one;
    second_half.index += pf_element_count(&one->batch);
    if (pf_op_is(cx, one->call->op, "slogdet"))
        store_number(&second_half, 0, logarithm, a.parts);
    else if (one->call->out_count == 2)
        store_number(one, 1, logarithm, 1);
}

static void factorise_cholesky(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2);
    bool upper = pf_attr_bool(cx, one->call->op, "upper");
    if (a.at && succeeded(cx, one, one->routines->potrf(ROW_MAJOR, upper ? 'U' : 'L', a.rows, a.at, a.rows),
                          "is not positive definite")) {
        keep_triangle(a, upper);
        store_matrix(one, 0, a);
    }
}

static void factorise_qr(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2);
    int least = least_side(a), inner = pf_attr_is(cx, one->call->op, "mode", "complete") ? a.rows : least;
    matrix tau = new_matrix(cx, least, 1, a.parts), q = new_matrix(cx, a.rows, inner, a.parts),
           r = new_matrix(cx, inner, a.columns, a.parts);
    if (pf_check(cx) ||
        (least &&
         !succeeded(cx, one, one->routines->geqrf(ROW_MAJOR, a.rows, a.columns, a.at, a.columns, tau.at),
                    "")))
        return;
    copy_matrix(a, r);
    keep_triangle(r, true);
    store_matrix(one, 1, r);
    copy_matrix(a, q);
    if (inner &&
        succeeded(cx, one, one->routines->orgqr(ROW_MAJOR, q.rows, inner, least, q.at, inner, tau.at), ""))
        store_matrix(one, 0, q);
}

static void factorise_svd(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2);
    bool has_vectors = one->call->out_count == 3,
         full = has_vectors && pf_attr_bool(cx, one->call->op, "full_matrices");
    int least = least_side(a);
    matrix u = new_matrix(cx, a.rows, full ? a.rows : least, a.parts),
           vh = new_matrix(cx, full ? a.columns : least, a.columns, a.parts);
    matrix values = new_matrix(cx, least, 1, 1);
    char job = (char)(full ? 'A' : has_vectors ? 'S' : 'N');
    if (pf_check(cx) || !least || !succeeded(cx, one, is_finite(a) ? 0 : 1, "is not finite") ||
        !succeeded(cx, one,
                   one->routines->gesdd(ROW_MAJOR, job, a.rows, a.columns, a.at, a.columns, values.at, u.at,
                                        u.columns, vh.at, vh.columns),
                   DIVERGES))
        return;
    store_matrix(one, has_vectors, values);
    if (has_vectors) {
        store_matrix(one, 0, u);
        store_matrix(one, 2, vh);
    }
}

static void factorise_lu(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2);
    int least = least_side(a), *pivots = (int *)one->call->out[1].data + one->index * least;
    int info =
        a.at && least ? one->routines->getrf(ROW_MAJOR, a.rows, a.columns, a.at, a.columns, pivots) : 0;
    succeeded(cx, one, info < 0 ? info : 0, "");
    store_matrix(one, 0, a);
    store_number(one, 2, info, 1);
}

static void unpack_lu(pf_ctx *cx, const problem *one)
{
    matrix factors = load_matrix(cx, one, 0, 2), pivots = load_matrix(cx, one, 1, 1);
    int rows = factors.rows, least = least_side(factors),
        *order = pf_alloc(cx, (size_t)rows + 1, sizeof *order);
    matrix p = new_matrix(cx, rows, rows, factors.parts), l = new_matrix(cx, rows, least, factors.parts),
           u = new_matrix(cx, least, factors.columns, factors.parts);
    if (pf_check(cx))
        return;
    copy_matrix(factors, l);
    copy_matrix(factors, u);
    keep_triangle(l, false);
    keep_triangle(u, true);
    for (int i = 0; i < rows; i++)
        order[i] = i;
    for (int i = 0; i < least && succeeded(cx, one, !(pivots.at[i] >= 1 && pivots.at[i] <= rows),
                                           "has a pivot that is none of its rows");
         i++) {
        int other = (int)pivots.at[i] - 1, row = order[i];
        order[i] = order[other];
        order[other] = row;
        memcpy(element_of(l, i, i), (double[]){1, 0}, sizeof(double) * (size_t)l.parts);
    }
    for (int i = 0; i < rows; i++)
        *element_of(p, order[i], i) = 1;
    store_matrix(one, 0, p);
    store_matrix(one, 1, l);
    store_matrix(one, 2, u);
}

static void find_hermitian_spectrum(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2), values = new_matrix(cx, a.rows, 1, 1);
    char job = one->call->out_count == 2 ? 'V' : 'N', triangle = *pf_attr_string(cx, one->call->op, "uplo");
    if (pf_check(cx) ||
        !succeeded(cx, one, one->routines->syevd(ROW_MAJOR, job, triangle, a.rows, a.at, a.rows, values.at),
                   DIVERGES))
        return;
    store_matrix(one, 0, values);
    if (job == 'V')
        store_matrix(one, 1, a);
}

/* For a real matrix, LAPACK packs a conjugate pair of vectors as their real part and then their imaginary
 * one. */
static int find_real_spectrum(pf_ctx *cx, const problem *one, char job, matrix a, matrix values,
                              matrix vectors)
{
    int n = a.rows;
    matrix parts = new_matrix(cx, 2, n, 1), packed = new_matrix(cx, n, n, 1);
    int info = pf_check(cx) ? 0
                            : one->routines->geev.of_reals(ROW_MAJOR, 'N', job, n, a.at, n, parts.at,
                                                           parts.at + n, NULL, n, packed.at, n);
    for (int j = 0; j < n && !info && !pf_check(cx); j++) {
        double imaginary = *element_of(parts, 1, j);
        int first = j - (imaginary < 0);
        memcpy(element_of(values, j, 0), (double[]){parts.at[j], imaginary}, 2 * sizeof(double));
        for (int i = 0; i < n; i++) {
            element_of(vectors, i, j)[0] = *element_of(packed, i, first);
            element_of(vectors, i, j)[1] =
                imaginary == 0 ? 0 : copysign(1, imaginary) * *element_of(packed, i, first + 1);
        }
    }
    return info;
}

static void find_spectrum(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2), values = new_matrix(cx, a.rows, 1, 2),
           vectors = new_matrix(cx, a.rows, a.rows, 2);
    char job = one->call->out_count == 2 ? 'V' : 'N';
    if (!succeeded(cx, one, !is_finite(a), "is not finite"))
        return;
    int n = a.rows, info = a.parts == 1 ? find_real_spectrum(cx, one, job, a, values, vectors)
                                        : one->routines->geev.of_complex(ROW_MAJOR, 'N', job, n, a.at, n,
                                                                         values.at, NULL, n, vectors.at, n);
    succeeded(cx, one, info, DIVERGES);
    store_matrix(one, 0, values);
    if (job == 'V')
        store_matrix(one, 1, vectors);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    ON_MATRICES("det", find_determinant),
    ON_MATRICES("slogdet", find_determinant),
    ON_MATRICES("slogdet_v2", find_determinant),
    ON_MATRICES("cholesky", factorise_cholesky),
    ON_MATRICES("qr", factorise_qr),
    ON_MATRICES("svd", factorise_svd),
    ON_MATRICES("svdvals", factorise_svd),
    ON_MATRICES("lu", factorise_lu),
    ON_MATRICES("lu_unpack", unpack_lu),
    ON_MATRICES("eigh", find_hermitian_spectrum),
    ON_MATRICES("eigvalsh", find_hermitian_spectrum),
    ON_MATRICES("eig", find_spectrum),
    ON_MATRICES("eigvals", find_spectrum),
};
// clang-format on

void add_factorisations(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
