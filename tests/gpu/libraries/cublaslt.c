/* A mock of cuBLASLt's matmul. Its matrices are column-major. */
#include "libraries.h"

#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

typedef struct {
    int32_t transposed[2];
    uint32_t epilogue;
    const float *bias;
} operation;

typedef struct {
    pfk_dtype dtype;
    int64_t rows, columns, column_stride, batch_stride;
    int32_t batch;
} layout;

typedef struct {
    operation how;
    layout a_is, b_is, c_is, d_is;
    const void *a, *b, *c;
    float *d, alpha, beta;
    void *workspace;
} matmul;

// clang-format off
size_t cublasLtGetVersion(void) { return CUBLAS_VERSION + has_library_fault(OTHER_VERSION); }
const char *cublasLtGetStatusString(cublasStatus_t status) { return status ? "the mock cuBLASLt refused" : "success"; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return free(handle), 0; }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t made) { return free(made), 0; }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t made) { return free(made), 0; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t made) { return free(made), 0; }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *made) { return *made = calloc(1, sizeof **made), 0; }
// clang-format on

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    if (has_library_fault(DOES_NOT_START) || check_context())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return *handle = malloc(1), 0;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *made, cublasComputeType_t compute,
                                        cudaDataType_t scale)
{
    *made = calloc(1, sizeof **made);
    bool is_float = compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    return is_float && scale == CUDA_R_32F ? 0 : CUBLAS_STATUS_NOT_SUPPORTED;
}

static cublasStatus_t set(void *field, size_t field_size, const void *value, size_t size)
{
    return size == field_size ? (memcpy(field, value, size), 0) : CUBLAS_STATUS_INVALID_VALUE;
}

#define SET(field) set(&(field), sizeof(field), value, size)

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t made,
                                              cublasLtMatmulDescAttributes_t attribute, const void *value,
                                              size_t size)
{
    operation *how = (operation *)made;
    return attribute == CUBLASLT_MATMUL_DESC_TRANSA         ? SET(how->transposed[0])
           : attribute == CUBLASLT_MATMUL_DESC_TRANSB       ? SET(how->transposed[1])
           : attribute == CUBLASLT_MATMUL_DESC_EPILOGUE     ? SET(how->epilogue)
           : attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? SET(how->bias)
                                                            : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *made, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t column_stride)
{
    *made = calloc(1, sizeof **made);
    *(layout *)*made = (layout){type == CUDA_R_16F    ? PFK_F16
                                : type == CUDA_R_16BF ? PFK_BF16
                                                      : PFK_F32,
                                (int64_t)rows,
                                (int64_t)columns,
                                column_stride,
                                0,
                                1};
    return column_stride >= (int64_t)rows ? 0 : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t made,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void *value,
                                                size_t size)
{
    layout *is = (layout *)made;
    return attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT            ? SET(is->batch)
           : attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET ? SET(is->batch_stride)
                                                                      : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t made,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t size)
{
    return set(made, attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? 8 : 4, value, size);
}

static int64_t depth_of(const operation *how, const layout *a)
{
    return how->transposed[0] ? a->rows : a->columns;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t made,
                                              cublasLtMatrixLayout_t a_made, cublasLtMatrixLayout_t b_made,
                                              cublasLtMatrixLayout_t c_made, cublasLtMatrixLayout_t d_made,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t found[], int *count)
{
    (void)handle, (void)c_made, (void)preference;
    const operation *how = (operation *)made;
    const layout *a = (layout *)a_made, *b = (layout *)b_made, *d = (layout *)d_made;
    *count = wanted > 0;
    *found = (cublasLtMatmulHeuristicResult_t){.workspaceSize = LIBRARY_WORKSPACE};
    bool fits = d->rows == (how->transposed[0] ? a->columns : a->rows) &&
                d->columns == (how->transposed[1] ? b->rows : b->columns) &&
                depth_of(how, a) == (how->transposed[1] ? b->columns : b->rows) && a->dtype == b->dtype &&
                d->dtype == PFK_F32 && a->batch == d->batch && b->batch == d->batch;
    return fits ? 0 : CUBLAS_STATUS_INVALID_VALUE;
}

static int64_t place(const layout *is, bool transposed, int64_t matrix, int64_t row, int64_t column)
{
    return matrix * is->batch_stride +
           (transposed ? row * is->column_stride + column : column * is->column_stride + row);
}

static double result_at(const matmul *m, int64_t matrix, int64_t row, int64_t column)
{
    double x = 0;
    for (int64_t k = 0; k < depth_of(&m->how, &m->a_is); k++)
        x += element_at(m->a, m->a_is.dtype, place(&m->a_is, m->how.transposed[0], matrix, row, k)) *
             element_at(m->b, m->b_is.dtype, place(&m->b_is, m->how.transposed[1], matrix, k, column));
    x *= m->alpha;
    if (m->beta != 0)
        x += m->beta * element_at(m->c, PFK_F32, place(&m->c_is, false, matrix, row, column));
    x += m->how.epilogue & CUBLASLT_EPILOGUE_BIAS ? m->how.bias[row] : 0;
    if (m->how.epilogue & CUBLASLT_EPILOGUE_GELU)
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    return m->how.epilogue & CUBLASLT_EPILOGUE_RELU ? fmax(x, 0) : x;
}

static const char *multiply(const void *arguments)
{
    const matmul *m = arguments;
    memset(m->workspace, 0xFF, LIBRARY_WORKSPACE);
    for (int64_t matrix = 0; matrix < m->d_is.batch; matrix++)
        for (int64_t column = 0; column < m->d_is.columns; column++)
            for (int64_t row = 0; row < m->d_is.rows; row++)
                m->d[place(&m->d_is, false, matrix, row, column)] = (float)result_at(m, matrix, row, column);
    *m->d = (float)with_planted_fault(*m->d);
    return NULL;
}

static bool lies_on_gpu(const void *data, const layout *is)
{
    int64_t last = place(is, false, is->batch - 1, is->rows - 1, is->columns - 1);
    return !check_range(data, (size_t)(last + 1) * (is->dtype == PFK_F32 ? 4 : 2), false) &&
           (uintptr_t)data % 256 == 0;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t how, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_is, const void *b,
                              cublasLtMatrixLayout_t b_is, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_is, void *d, cublasLtMatrixLayout_t d_is,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace, size_t workspace_size,
                              cudaStream_t stream)
{
    (void)handle, (void)algorithm;
    matmul m = {*(operation *)how,
                *(layout *)a_is,
                *(layout *)b_is,
                *(layout *)c_is,
                *(layout *)d_is,
                a,
                b,
                c,
                d,
                *(const float *)alpha,
                *(const float *)beta,
                workspace};
    if (!lies_on_gpu(a, &m.a_is) || !lies_on_gpu(b, &m.b_is) || !lies_on_gpu(c, &m.c_is) ||
        !lies_on_gpu(d, &m.d_is) || workspace_size < LIBRARY_WORKSPACE ||
        check_range(workspace, workspace_size, false))
        return CUBLAS_STATUS_INVALID_VALUE;
    return stand_in_launch(stream, (uintptr_t)multiply, multiply, &m, sizeof m)
               ? CUBLAS_STATUS_EXECUTION_FAILED
               : 0;
}
