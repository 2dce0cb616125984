/* LAPACK's C interface, which is opened when an op first needs it, and the matrices that it works on. Every
 * op computes in double precision. */
#ifndef OPS_LINALG_LAPACK_H
#define OPS_LINALG_LAPACK_H

#include "kit/lowering/reference.h"

enum { ROW_MAJOR = 101 };

/* The routines for real matrices, or those for complex ones. Each returns LAPACK's `info`. */
typedef struct {
    int (*getrf)(int layout, int m, int n, void *a, int lda, int *pivots);
    int (*getrs)(int layout, char trans, int n, int count, const void *a, int lda, const int *pivots, void *b,
                 int ldb);
    int (*potrf)(int layout, char uplo, int n, void *a, int lda);
    int (*potrs)(int layout, char uplo, int n, int count, const void *a, int lda, void *b, int ldb);
    int (*trtrs)(int layout, char uplo, char trans, char diagonal, int n, int count, const void *a, int lda,
                 void *b, int ldb);
    int (*geqrf)(int layout, int m, int n, void *a, int lda, void *tau);
    int (*orgqr)(int layout, int m, int n, int k, void *a, int lda, const void *tau);
    int (*gesdd)(int layout, char job, int m, int n, void *a, int lda, double *s, void *u, int ldu, void *vt,
                 int ldvt);
    int (*syevd)(int layout, char job, char uplo, int n, void *a, int lda, double *w);
    int (*gels)(int layout, char trans, int m, int n, int count, void *a, int lda, void *b, int ldb);
    int (*gelsy)(int layout, int m, int n, int count, void *a, int lda, void *b, int ldb, int *columns,
                 double rcond, int *rank);
    int (*gelsd)(int layout, int m, int n, int count, void *a, int lda, void *b, int ldb, double *s,
                 double rcond, int *rank);
    /* The real routine gives each eigenvalue's parts apart. */
    union {
        int (*of_reals)(int layout, char left, char right, int n, void *a, int lda, double *wr, double *wi,
                        void *vl, int ldvl, void *vr, int ldvr);
        int (*of_complex)(int layout, char left, char right, int n, void *a, int lda, void *w, void *vl,
                          int ldvl, void *vr, int ldvr);
    } geev;
} lapack;

/* Declines an op if LAPACK is not installed, or its matrices are not floats or complex numbers. */
pf_status accept_lapack(pf_ctx *cx, pf_op op);

/* Dense, row-major and scratch. */
typedef struct {
    double *at;
    int rows, columns;
    int parts; /* doubles in each element: 2 if it is complex */
} matrix;

/* One matrix of an op's batch. */
typedef struct {
    const pf_call *call;
    const lapack *routines;
    int parts;
    pf_type batch;
    int64_t index;
} problem;

/* A lowering's `detail`. */
typedef struct {
    void (*solve)(pf_ctx *cx, const problem *one);
} matrix_kernel;

/* A lowering's `run`: calls its kernel on each matrix of the batch. */
pf_status run_on_each_matrix(pf_ctx *cx, pf_call *call);

/* Zeros. `at` is NULL if the context has failed. */
matrix new_matrix(pf_ctx *cx, int rows, int columns, int parts);
double *element_of(matrix from, int row, int column);
/* Copies the corner that both have, converting between real and complex. */
void copy_matrix(matrix from, matrix to);
/* Zeroes the elements above the diagonal, or those below it. */
void keep_triangle(matrix square, bool upper);

/* An operand's last two axes, or with `axes` of 1 its last as a column. Its batch is broadcast. */
matrix load_matrix(pf_ctx *cx, const problem *one, size_t operand, int axes);
/* Fills the problem's part of a result. An empty result is left alone. */
void store_matrix(const problem *one, size_t result, matrix from);
/* Fails unless `info` is 0. A positive one means `failure`. Returns whether the context is without an error.
 */
bool succeeded(pf_ctx *cx, const problem *one, int info, const char *failure);

void add_factorisations(pf_ctx *cx);
void add_solvers(pf_ctx *cx);

#define ON_MATRICES(name, kernel)                                            \
    {                                                                        \
        REFERENCE(name), .accept = accept_lapack, .run = run_on_each_matrix, \
                         .detail = &(const matrix_kernel)                    \
        {                                                                    \
            kernel                                                           \
        }                                                                    \
    }

#endif
