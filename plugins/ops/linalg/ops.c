/* ops_linalg: factorisations, determinants and solvers of batches of matrices. docs/plugins.md explains the
 * columns. */
#include "kit/lowering/reference.h"
#include "kit/passes/composite.h"
#include "linalg.h"

// clang-format off
#define MAPPED(name, slots) "pir " name "; legacy " name slots
#define TRIANGLE "{uplo: string = \"L\"}"
#define TOLERANCE "use_default_tol: bool = true, hermitian: bool = false, dtype: dtype = i64"

static const pf_op_def OPS[] = {
    {"det", "x -> out", infer_determinant, 0, "pir det; legacy determinant(Input) -> Out"},
    /* Its first axis holds the sign, and then the logarithm of the magnitude. */
    {"slogdet", "x -> out", infer_determinant, 0, "pir slogdet; legacy slogdeterminant(Input) -> Out"},
    {"slogdet_v2", "x -> sign, logarithm", infer_determinant, 0, "pir slogdet_v2"},

    {"cholesky", "x -> out {upper: bool = false}", infer_cholesky, 0, MAPPED("cholesky", "(X) -> Out")},
    {"qr", "x -> q, r {mode: string = \"reduced\"}", infer_qr, 0, MAPPED("qr", "(X) -> Q, R")},
    {"svd", "x -> u, s, vh {full_matrices: bool = false}", infer_svd, 0, MAPPED("svd", "(X) -> U, S, VH")},
    {"svdvals", "x -> s", infer_svd, 0, "pir svdvals"},
    /* For a single matrix, Paddle 2 gives its info as a vector. */
    {"lu", "x -> factors, pivots, infos {vector_info: bool = false}", infer_lu, 0, "pir lu {vector_info==false, +pivot:bool=true};"
     "legacy lu(X) -> Out, Pivots, Infos {vector_info==true, +pivots:bool=true}"},
    {"lu_unpack", "factors, pivots -> p, l, u {unpack_ludata: bool = true, unpack_pivots: bool = true}", infer_lu_unpack, 0,
     MAPPED("lu_unpack", "(X, Pivots) -> Pmat, L, U")},
    {"eig", "x -> values, vectors", infer_eigen, 0, MAPPED("eig", "(X) -> Eigenvalues, Eigenvectors")},
    {"eigvals", "x -> values", infer_eigen, 0, MAPPED("eigvals", "(X) -> Out")},
    {"eigvalsh", "x -> values " TRIANGLE, infer_eigen, 0, "pir eigvalsh -> Eigenvalues, ~Eigenvectors:0 {?is_test:bool=true};"
     "legacy eigvalsh(X) -> Eigenvalues, ~Eigenvectors:0 {uplo=UPLO, ?is_test:bool=true}"},
    {"eigh", "x -> values, vectors " TRIANGLE, infer_eigen, 0, "pir eigh {uplo=UPLO}; legacy eigh(X) -> Eigenvalues, Eigenvectors {uplo=UPLO};"
     "pir eigvalsh {+is_test:bool=false} @side_outputs;"
     "legacy eigvalsh(X) -> Eigenvalues, Eigenvectors {uplo=UPLO, +is_test:bool=false} @side_outputs"},

    {"solve", "a, b -> out", infer_solve, 0, MAPPED("solve", "(X, Y) -> Out")},
    {"triangular_solve", "a, b -> out {upper: bool = true, transpose: bool = false, unitriangular: bool = false}", infer_solve, 0,
     MAPPED("triangular_solve", "(X, Y) -> Out")},
    {"cholesky_solve", "b, factor -> out {upper: bool = false}", infer_solve, 0, MAPPED("cholesky_solve", "(X, Y) -> Out")},
    {"lu_solve", "b, factors, pivots -> out {trans: string = \"N\"}", infer_solve, 0, "pir lu_solve"},
    {"lstsq", "a, b, rcond -> solution, residuals, rank, singular_values {driver: string = \"gels\"}", infer_lstsq, 0,
     MAPPED("lstsq", "(X, Y, rcond:f32=0) -> Solution, Residuals, Rank, SingularValues")},

    COMPOSITE("matrix_power", "x -> out {n: int}", decompose_matrix_power, MAPPED("matrix_power", "(X) -> Out")),
    /* Paddle 3 counts in int64, whose code is 3, and Paddle 2 in int32. */
    COMPOSITE("matrix_rank", "x -> out {tol: float = 0, " TOLERANCE "}", decompose_matrix_rank, "pir matrix_rank {dtype==3};"
              "legacy matrix_rank(X) -> Out {dtype==2}"),
    COMPOSITE("matrix_rank_tol", "x, tol -> out {" TOLERANCE "}", decompose_matrix_rank,
              "pir matrix_rank_tol {dtype==3}; legacy matrix_rank(X, TolTensor) -> Out {dtype==2}"),
    COMPOSITE("matrix_rank_atol_rtol", "x, atol, rtol? -> out {hermitian: bool = false}", decompose_matrix_rank, "pir matrix_rank_atol_rtol"),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
