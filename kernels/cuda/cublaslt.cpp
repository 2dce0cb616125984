/* Matmuls by cuBLASLt. Its matrices are column-major, so it is asked for the transpose: b times a. */
#include "cuda/internal/libraries.cuh"

#ifdef PFG_HAS_CUBLASLT
#include <cublasLt.h>
#include <initializer_list>
#include <string.h>

namespace pfg
{

// clang-format off
#define CALLS(X) \
    X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtGetStatusString) X(cublasLtGetVersion) X(cublasLtMatmul) \
    X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy) \
    X(cublasLtMatmulDescSetAttribute) X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy) \
    X(cublasLtMatrixLayoutSetAttribute) X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy) \
    X(cublasLtMatmulPreferenceSetAttribute)
#define DECLARE(name) decltype(::name) *name;
#define FIND(name) find(name, #name);

struct Cublaslt : Library {
    CALLS(DECLARE)
    cublasLtHandle_t handle = nullptr;

    Cublaslt() : Library(PFG_LIBRARY_FILE("cublasLt", CUBLAS_VER_MAJOR))
    {
        CALLS(FIND)
        version = *problem ? 0 : cublasLtGetVersion();
    }
    // clang-format on

    bool start()
    {
        cublasStatus_t status = started || *problem ? CUBLAS_STATUS_SUCCESS : cublasLtCreate(&handle);
        if (status != CUBLAS_STATUS_SUCCESS) {
            note(cublasLtGetStatusString(status));
            handle = nullptr;
        }
        started = true;
        return handle;
    }
};

static Cublaslt &cublaslt_of(pfg_libraries *libraries)
{
    return *(libraries->cublaslt = libraries->cublaslt ? libraries->cublaslt : new Cublaslt);
}

pfg_library_state cublaslt_state(pfg_libraries *libraries)
{
    return cublaslt_of(libraries).state();
}

void close_cublaslt(Cublaslt *library)
{
    if (library && library->handle)
        library->cublasLtDestroy(library->handle);
    delete library;
}

class LtDescription
{
    const Cublaslt &lt;

    template <class T> void set(cublasLtMatmulDescAttributes_t attribute, T value)
    {
        check(lt.cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
    }

    void describe(cublasLtMatrixLayout_t &layout, cudaDataType type, const LtMatmul::Factor &factor,
                  int64_t rows, int64_t columns, int32_t batch)
    {
        check(lt.cublasLtMatrixLayoutCreate(&layout, type, factor.transposed ? rows : columns,
                                            factor.transposed ? columns : rows, factor.row_stride));
        check(lt.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                                  sizeof batch));
        check(lt.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                  &factor.batch_stride, sizeof factor.batch_stride));
    }

  public:
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t a = nullptr, b = nullptr, out = nullptr;

    bool check(cublasStatus_t latest)
    {
        status = status == CUBLAS_STATUS_SUCCESS ? latest : status;
        return status == CUBLAS_STATUS_SUCCESS;
    }

    LtDescription(const Cublaslt &library, const LtMatmul &lt_matmul, pfk_dtype rounded_to, bool tf32,
                  const float *bias)
        : lt(library)
    {
        if (!check(lt.cublasLtMatmulDescCreate(
                &operation, tf32 && !rounded_to ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                CUDA_R_32F)))
            return;
        set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, lt_matmul.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
        set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, lt_matmul.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
        uint32_t epilogue = (lt_matmul.has_bias ? CUBLASLT_EPILOGUE_BIAS : 0) |
                            (lt_matmul.activation == PFK_RELU ? CUBLASLT_EPILOGUE_RELU : 0) |
                            (lt_matmul.activation == PFK_GELU_TANH ? CUBLASLT_EPILOGUE_GELU : 0);
        set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                      epilogue ? epilogue : uint32_t(CUBLASLT_EPILOGUE_DEFAULT));
        if (bias)
            set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
        cudaDataType factors = !rounded_to ? CUDA_R_32F : rounded_to == PFK_F16 ? CUDA_R_16F : CUDA_R_16BF;
        describe(a, factors, lt_matmul.a, lt_matmul.rows, lt_matmul.depth, lt_matmul.batch);
        describe(b, factors, lt_matmul.b, lt_matmul.depth, lt_matmul.columns, lt_matmul.batch);
        describe(out, CUDA_R_32F, {false, lt_matmul.columns, lt_matmul.rows * lt_matmul.columns},
                 lt_matmul.rows, lt_matmul.columns, lt_matmul.batch);
    }

    ~LtDescription()
    {
        for (cublasLtMatrixLayout_t layout : {a, b, out})
            if (layout)
                lt.cublasLtMatrixLayoutDestroy(layout);
        if (operation)
            lt.cublasLtMatmulDescDestroy(operation);
    }
};

/* Every tensor starts at a multiple of 256 bytes, as the heuristic assumes; later matrices of a batch need
 * not. */
static uint32_t alignment_of(const LtMatmul &lt_matmul, int64_t item_size)
{
    int64_t strides = lt_matmul.batch > 1 ? lt_matmul.a.batch_stride | lt_matmul.b.batch_stride |
                                                lt_matmul.rows * lt_matmul.columns
                                          : 0;
    int64_t bytes = strides * item_size | 256;
    return bytes & -bytes;
}

bool plan_cublaslt(const pfg_queue *queue, pfg_libraries *libraries, const LtMatmul &lt_matmul,
                   pfg_method *method)
{
    constexpr uint64_t MOST_WORKSPACE = 32 << 20;
    Cublaslt &lt = cublaslt_of(libraries);
    cublasLtMatmulPreference_t preference;
    if (!lt.start() || lt_matmul.batch > INT32_MAX ||
        lt.cublasLtMatmulPreferenceCreate(&preference) != CUBLAS_STATUS_SUCCESS)
        return false;
    LtDescription described(lt, lt_matmul, method->rounded_to, queue->tf32, nullptr);
    uint32_t alignment = alignment_of(lt_matmul, method->rounded_to ? 2 : 4);
    described.check(lt.cublasLtMatmulPreferenceSetAttribute(
        preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &MOST_WORKSPACE, sizeof MOST_WORKSPACE));
    for (auto matrix :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
        described.check(
            lt.cublasLtMatmulPreferenceSetAttribute(preference, matrix, &alignment, sizeof alignment));
    cublasLtMatmulHeuristicResult_t found[CUBLASLT_VARIANTS];
    int count = 0;
    if (described.status == CUBLAS_STATUS_SUCCESS)
        described.check(lt.cublasLtMatmulAlgoGetHeuristic(lt.handle, described.operation, described.b,
                                                          described.a, described.out, described.out,
                                                          preference, CUBLASLT_VARIANTS, found, &count));
    lt.cublasLtMatmulPreferenceDestroy(preference);
    if (method->variant >= count || !described.check(found[method->variant].state))
        return false;
    static_assert(sizeof method->algorithm == sizeof found->algo);
    memcpy(method->algorithm, &found[method->variant].algo, sizeof method->algorithm);
    method->library_workspace_size = found[method->variant].workspaceSize;
    return true;
}

void run_cublaslt(pfg_queue *queue, pfg_libraries *libraries, const LtMatmul &lt_matmul,
                  const pfg_method &method, const LibraryBuffers &buffers)
{
    const Cublaslt &lt = *libraries->cublaslt;
    LtDescription described(lt, lt_matmul, method.rounded_to, queue->tf32, buffers.bias);
    cublasLtMatmulAlgo_t algorithm;
    memcpy(&algorithm, method.algorithm, sizeof algorithm);
    float one = 1, residual_share = lt_matmul.has_residual;
    if (queue->error)
        return;
    if (described.status == CUBLAS_STATUS_SUCCESS)
        described.check(lt.cublasLtMatmul(lt.handle, described.operation, &one, buffers.weights, described.b,
                                          buffers.x, described.a, &residual_share,
                                          lt_matmul.has_residual ? buffers.residual : buffers.out,
                                          described.out, buffers.out, described.out, &algorithm,
                                          buffers.workspace, method.library_workspace_size, queue->stream));
    if (described.status != CUBLAS_STATUS_SUCCESS)
        queue->error = lt.cublasLtGetStatusString(described.status);
}

} // namespace pfg

#else

pfg_library_state pfg::cublaslt_state(pfg_libraries *)
{
    return {0, "this build was made without its header"};
}

bool pfg::plan_cublaslt(const pfg_queue *, pfg_libraries *, const LtMatmul &, pfg_method *)
{
    return false;
}

void pfg::run_cublaslt(pfg_queue *queue, pfg_libraries *, const LtMatmul &, const pfg_method &,
                       const LibraryBuffers &)
{
    queue->error = "this build has no cuBLASLt";
}

void pfg::close_cublaslt(Cublaslt *)
{
}

#endif
