/* Reference lowerings that solve linear systems, exactly or by least squares. */
#include "lapack.h"
#include "linalg.h"

#define SINGULAR "is singular"

static void solve_by_elimination(pf_ctx *cx, const problem *one, matrix a, matrix b)
{
    int n = a.rows, *pivots = pf_alloc(cx, (size_t)n + 1, sizeof *pivots);
    if (!pf_check(cx) &&
        succeeded(cx, one, one->routines->getrf(ROW_MAJOR, n, n, a.at, n, pivots), SINGULAR) &&
        succeeded(cx, one,
                  one->routines->getrs(ROW_MAJOR, 'N', n, b.columns, a.at, n, pivots, b.at, b.columns), ""))
        store_matrix(one, 0, b);
}

static void solve(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2);
    solve_by_elimination(cx, one, a, load_matrix(cx, one, 1, solves_vectors(cx, one->call->op) ? 1 : 2));
}

static void invert(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2), identity = new_matrix(cx, a.rows, a.rows, a.parts);
    for (int i = 0; identity.at && i < a.rows; i++)
        *element_of(identity, i, i) = 1;
    solve_by_elimination(cx, one, a, identity);
}

static char triangle_of(pf_ctx *cx, const problem *one)
{
    return pf_attr_bool(cx, one->call->op, "upper") ? 'U' : 'L';
}

static void solve_triangular(pf_ctx *cx, const problem *one)
{
    matrix a = load_matrix(cx, one, 0, 2), b = load_matrix(cx, one, 1, 2);
    char transposition = pf_attr_bool(cx, one->call->op, "transpose") ? 'T' : 'N',
         diagonal = pf_attr_bool(cx, one->call->op, "unitriangular") ? 'U' : 'N';
    if (!pf_check(cx) &&
        succeeded(cx, one,
                  one->routines->trtrs(ROW_MAJOR, triangle_of(cx, one), transposition, diagonal, a.rows,
                                       b.columns, a.at, a.rows, b.at, b.columns),
                  SINGULAR))
        store_matrix(one, 0, b);
}

static void solve_by_cholesky(pf_ctx *cx, const problem *one)
{
    matrix b = load_matrix(cx, one, 0, 2), a = load_matrix(cx, one, 1, 2);
    if (!pf_check(cx) && succeeded(cx, one,
                                   one->routines->potrs(ROW_MAJOR, triangle_of(cx, one), a.rows, b.columns,
                                                        a.at, a.rows, b.at, b.columns),
                                   ""))
        store_matrix(one, 0, b);
}

static void solve_by_lu(pf_ctx *cx, const problem *one)
{
    matrix b = load_matrix(cx, one, 0, 2), a = load_matrix(cx, one, 1, 2), given = load_matrix(cx, one, 2, 1);
    int *pivots = pf_alloc(cx, (size_t)a.rows + 1, sizeof *pivots);
    char transposition = *pf_attr_string(cx, one->call->op, "trans");
    for (int i = 0; i < a.rows && !pf_check(cx); i++)
        if (succeeded(cx, one, !(given.at[i] >= 1 && given.at[i] <= a.rows),
                      "has a pivot that is none of its rows"))
            pivots[i] = (int)given.at[i];
    if (!pf_check(cx) && succeeded(cx, one,
                                   one->routines->getrs(ROW_MAJOR, transposition, a.rows, b.columns, a.at,
                                                        a.rows, pivots, b.at, b.columns),
                                   ""))
        store_matrix(one, 0, b);
}

static void store_residuals(pf_ctx *cx, const problem *one, matrix solution)
{
    matrix a = load_matrix(cx, one, 0, 2), b = load_matrix(cx, one, 1, 2),
           squares = new_matrix(cx, 1, b.columns, 1);
    for (int row = 0; row < b.rows && !pf_check(cx); row++)
        for (int column = 0; column < b.columns; column++) {
            double error = -*element_of(b, row, column);
            for (int k = 0; k < a.columns; k++)
                error += *element_of(a, row, k) * *element_of(solution, k, column);
            squares.at[column] += error * error;
        }
    store_matrix(one, 1, squares);
}

/* gelss finds what gelsd does, more slowly. A driver that finds no rank, or no singular values, leaves zeros.
 */
static void solve_least_squares(pf_ctx *cx, const problem *one)
{
    pf_op op = one->call->op;
    matrix a = load_matrix(cx, one, 0, 2), given = load_matrix(cx, one, 1, 2);
    int m = a.rows, n = a.columns, count = given.columns, rank = 0,
        *columns = pf_alloc(cx, (size_t)n + 1, sizeof *columns);
    matrix b = new_matrix(cx, m > n ? m : n, count, 1), values = new_matrix(cx, m < n ? m : n, 1, 1);
    double rcond = pf_get_float(cx, &one->call->in[2], 0);
    copy_matrix(given, b);
    if (pf_check(cx) || !m || !n || !count)
        return;
    int info =
        pf_attr_is(cx, op, "driver", "gels")
            ? one->routines->gels(ROW_MAJOR, 'N', m, n, count, a.at, n, b.at, count)
        : pf_attr_is(cx, op, "driver", "gelsy")
            ? one->routines->gelsy(ROW_MAJOR, m, n, count, a.at, n, b.at, count, columns, rcond, &rank)
            : one->routines->gelsd(ROW_MAJOR, m, n, count, a.at, n, b.at, count, values.at, rcond, &rank);
    succeeded(cx, one, info, "does not have full rank");
    b.rows = n;
    store_matrix(one, 0, b);
    store_residuals(cx, one, b);
    store_matrix(one, 2, (matrix){&(double){rank}, 1, 1, 1});
    store_matrix(one, 3, values);
}

static pf_status accept_real(pf_ctx *cx, pf_op op)
{
    return accept_floats(cx, op) ? PF_SKIPPED : accept_lapack(cx, op);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    ON_MATRICES("solve", solve),
    ON_MATRICES("inverse", invert),
    ON_MATRICES("triangular_solve", solve_triangular),
    ON_MATRICES("cholesky_solve", solve_by_cholesky),
    ON_MATRICES("lu_solve", solve_by_lu),
    {REFERENCE("lstsq"), .accept = accept_real, .run = run_on_each_matrix, .detail = &(const matrix_kernel){solve_least_squares}},
};
// clang-format on

void add_solvers(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
