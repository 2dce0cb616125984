/* Opens LAPACK, and moves matrices between it and tensors. */
#include "lapack.h"

#include "kit/base/types.h"
#include "linalg.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define LIBRARY "liblapacke.so.3"

static lapack routines[2]; /* real, and complex */
static bool is_open;

static void open_library(void)
{
    // clang-format off
    static const struct { size_t offset; const char *names[2]; } ROUTINES[] = {
#define ALIKE(name) {offsetof(lapack, name), {"d" #name, "z" #name}}
        ALIKE(getrf), ALIKE(getrs), ALIKE(potrf), ALIKE(potrs), ALIKE(trtrs), ALIKE(geqrf), ALIKE(gesdd), ALIKE(geev), ALIKE(gels),
        ALIKE(gelsy), ALIKE(gelsd), {offsetof(lapack, orgqr), {"dorgqr", "zungqr"}}, {offsetof(lapack, syevd), {"dsyevd", "zheevd"}}};
    // clang-format on
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    is_open = library != NULL;
    for (size_t i = 0; is_open && i < 2 * PF_COUNT(ROUTINES); i++) {
        char name[32];
        snprintf(name, sizeof name, "LAPACKE_%s", ROUTINES[i / 2].names[i % 2]);
        void *routine = dlsym(library, name);
        memcpy((char *)&routines[i % 2] + ROUTINES[i / 2].offset, &routine, sizeof routine);
        is_open = routine != NULL;
    }
}

pf_status accept_lapack(pf_ctx *cx, pf_op op)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pf_type x = pf_operand_type(cx, op, 0);
    bool is_binary = pf_operand_count(cx, op) > 1 && !pf_op_is(cx, op, "lu_unpack");
    if (!pf_is_float(real_dtype(x.dtype)) || (is_binary && pf_operand_type(cx, op, 1).dtype != x.dtype))
        return pf_skip(cx, "it needs floats or complex numbers of one dtype, not %s", pf_type_text(cx, x));
    if (pf_op_is(cx, op, "inverse") && !is_complex(x.dtype))
        return pf_skip(cx, "a real inverse needs no library");
    pthread_once(&once, open_library);
    return is_open ? PF_OK
                   : pf_skip(cx, "it needs LAPACK's " LIBRARY
                                 ", which is in the package liblapacke (Debian) or lapack (Fedora)");
}

matrix new_matrix(pf_ctx *cx, int rows, int columns, int parts)
{
    return (matrix){pf_alloc(cx, (size_t)rows * (size_t)columns + 1, sizeof(double) * (size_t)parts), rows,
                    columns, parts};
}

double *element_of(matrix from, int row, int column)
{
    return from.at + ((ptrdiff_t)row * from.columns + column) * from.parts;
}

void copy_matrix(matrix from, matrix to)
{
    for (int row = 0; from.at && to.at && row < from.rows && row < to.rows; row++)
        for (int column = 0; column < from.columns && column < to.columns; column++)
            for (int part = 0; part < from.parts && part < to.parts; part++)
                element_of(to, row, column)[part] = element_of(from, row, column)[part];
}

void keep_triangle(matrix square, bool upper)
{
    for (int row = 0; square.at && row < square.rows; row++)
        for (int column = upper ? 0 : row + 1; column < square.columns && (!upper || column < row); column++)
            memset(element_of(square, row, column), 0, sizeof(double) * (size_t)square.parts);
}

/* A tensor's numbers from `first` on, where a complex element is two. */
static pfk_row numbers_from(const pf_tensor *tensor, int64_t first)
{
    pf_dtype dtype = real_dtype(tensor->type.dtype);
    int64_t size = (int64_t)pf_dtype_size(dtype);
    return (pfk_row){(char *)tensor->data + first * size, size, 0, (pfk_dtype)dtype};
}

matrix load_matrix(pf_ctx *cx, const problem *one, size_t operand, int axes)
{
    const pf_tensor *from = &one->call->in[operand];
    int rank = from->type.rank - axes;
    int64_t place = 0, rest = one->index, step = 1;
    for (int back = 1; back <= rank; back++) {
        int64_t size = from->type.dims[rank - back];
        place += rest % size * step;
        rest /= one->batch.dims[one->batch.rank - back];
        step *= size;
    }
    matrix made = new_matrix(cx, (int)from->type.dims[rank], axes == 2 ? (int)from->type.dims[rank + 1] : 1,
                             1 + is_complex(from->type.dtype));
    int64_t count = (int64_t)made.rows * made.columns * made.parts;
    for (int64_t i = 0; made.at && i < count; i++)
        made.at[i] = pfk_load(numbers_from(from, place * count), i);
    return made;
}

void store_matrix(const problem *one, size_t result, matrix from)
{
    const pf_tensor *to = &one->call->out[result];
    int64_t count = (int64_t)from.rows * from.columns * from.parts;
    for (int64_t i = 0; from.at && pf_element_count(&to->type) && i < count; i++)
        pfk_store(numbers_from(to, one->index * count), i, from.at[i]);
}

bool succeeded(pf_ctx *cx, const problem *one, int info, const char *failure)
{
    if (info)
        pf_fail(cx, "matrix %lld %s", (long long)one->index,
                info > 0 ? failure : "holds a NaN, or is too large for LAPACK");
    return !pf_check(cx);
}

/* The batch of a solver is its result's, since its operands' broadcast. */
static pf_type batch_of(pf_ctx *cx, const pf_call *call)
{
    bool solves = strstr(pf_op_name(cx, call->op), "solve") != NULL;
    pf_type batch = solves ? call->out[0].type : call->in[0].type;
    batch.rank -= solves_vectors(cx, call->op) ? 1 : 2;
    return batch;
}

static void solve_one(pf_ctx *cx, void *arg)
{
    const problem *one = arg;
    ((const matrix_kernel *)one->call->detail)->solve(cx, one);
}

pf_status run_on_each_matrix(pf_ctx *cx, pf_call *call)
{
    bool pairs = is_complex(call->in[0].type.dtype), has_elements = false;
    problem one = {call, &routines[pairs], 1 + pairs, batch_of(cx, call)};
    for (size_t i = 0; i < call->out_count; i++) {
        memset(call->out[i].data, 0, pf_byte_count(&call->out[i].type));
        has_elements |= pf_element_count(&call->out[i].type) > 0;
    }
    for (size_t i = 0; i < call->in_count; i++)
        for (int axis = 0; axis < call->in[i].type.rank; axis++)
            if (call->in[i].type.dims[axis] > INT32_MAX)
                return pf_fail(cx, "%s is too large for LAPACK", pf_type_text(cx, call->in[i].type));
    for (; has_elements && one.index < pf_element_count(&one.batch) && !pf_check(cx); one.index++)
        pf_with_scratch(cx, solve_one, &one);
    return pf_check(cx);
}

void add_reference_lowerings(pf_ctx *cx)
{
    add_factorisations(cx);
    add_solvers(cx);
}
