/* Lists, checks and runs the methods for convolutions and matmuls. */
#include "cuda/floats.h"
#include "cuda/internal/libraries.cuh"
#include "cuda/internal/methods.cuh"

namespace pfg
{

Gemm gemm_of(const pfg_conv &conv)
{
    const pfg_window &window = conv.window;
    const pfk_slide &deep = window.axes[0];
    Gemm gemm = {window.batch, window.outputs, window.inputs};
    gemm.exists =
        window.channels_last && conv.groups == 1 && deep.in * deep.out * deep.kernel == 1 && deep.before == 0;
    gemm.plain = true;
    for (const pfk_slide &axis : window.axes) {
        gemm.rows *= conv.transposed ? axis.in : axis.out;
        (conv.transposed ? gemm.columns : gemm.depth) *= axis.kernel;
        if (conv.transposed)
            gemm.exists &= spreads(conv) && axis.before == 0 && axis.out == axis.in * axis.stride;
        else
            gemm.plain &= axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.in == axis.out;
    }
    gemm.exists &=
        gemm.rows > 0 && gemm.depth > 0 && gemm.columns > 0 && gemm.columns * gemm.depth <= INT32_MAX;
    gemm.plain &= gemm.exists;
    return gemm;
}

Finish finish_of(const pfg_conv &conv, const pfg_buffers &buffers)
{
    const pfg_window &window = conv.window;
    bool spread = spreads(conv);
    return {buffers.bias,
            buffers.residual,
            buffers.out,
            conv.epilogue,
            uint32_t(window.outputs * (spread ? taps_of(window) : 1)),
            spread,
            Divisor(window.outputs),
            Divisor(window.axes[2].kernel * window.outputs),
            Divisor(window.axes[2].in),
            uint32_t(window.axes[1].kernel)};
}

static size_t list_variants(pfg_family family, int count, pfg_method *methods)
{
    for (int variant = 0; variant < count; variant++)
        methods[variant] = {family, variant, 1};
    return count;
}

static bool suits_dots(const Gemm &gemm)
{
    constexpr int FEW_ROWS = 8;
    return gemm.plain && gemm.rows <= FEW_ROWS;
}

static LtMatmul lt_matmul_of(const pfg_conv &conv)
{
    Gemm gemm = gemm_of(conv);
    pfk_activation activation = conv.epilogue.activation;
    return {{false, gemm.depth, 0},
            {true, gemm.depth, 0},
            1,
            gemm.rows,
            gemm.columns,
            gemm.depth,
            conv.has_bias,
            conv.has_residual,
            activation == PFK_RELU || activation == PFK_GELU_TANH ? activation : PFK_IDENTITY};
}

static bool suits_cublaslt(const pfg_conv &conv)
{
    return gemm_of(conv).plain && !conv.transposed;
}

static bool suits_cudnn(const pfg_conv &conv)
{
    return !is_depthwise(conv) && !spreads(conv) && !gemm_of(conv).plain &&
           Volume(conv.window, false, 1).count > 0;
}

static size_t list_conv_methods(const pfg_queue *queue, const void *problem, pfg_method *methods)
{
    const pfg_conv &conv = *static_cast<const pfg_conv *>(problem);
    Gemm gemm = gemm_of(conv);
    size_t count = list_variants(PFG_DOTS, suits_dots(gemm), methods);
    count += list_variants(PFG_DEPTHWISE, plan_depthwise(conv, {}) ? DEPTHWISE_VARIANTS : 0, methods + count);
    count += gemm.exists ? list_tilings(queue, gemm, methods + count) : 0;
    count += list_variants(PFG_DIRECT, count == 0, methods + count);
    count += list_variants(PFG_CUBLASLT, suits_cublaslt(conv) ? CUBLASLT_VARIANTS : 0, methods + count);
    return count + list_variants(PFG_CUDNN, suits_cudnn(conv) ? CUDNN_VARIANTS : 0, methods + count);
}

/* How many floats a library's operands have. If they are rounded, that is to the start of the workspace. */
struct Extents {
    int64_t x, weights, out; /* the last is 0 if the library's result is float32 */

    static size_t size_of_halves(int64_t count)
    {
        return divide_up(2 * count, 256) * 256;
    }

    bool reserve(pfg_method *method) const
    {
        method->workspace_size = method->library_workspace_size;
        if (method->rounded_to)
            method->workspace_size += size_of_halves(x) + size_of_halves(weights) + size_of_halves(out);
        return true;
    }

    LibraryBuffers prepare(pfg_queue *queue, const pfg_method &method, const pfg_buffers &given) const
    {
        if (!method.rounded_to)
            return {given.x, given.weights, given.bias, given.residual, given.out, given.workspace};
        char *x_at = static_cast<char *>(given.workspace), *weights_at = x_at + size_of_halves(x),
             *out_at = weights_at + size_of_halves(weights);
        pfg_round(queue, method.rounded_to, x, given.x, x_at);
        if (!given.rounded_weights)
            pfg_round(queue, method.rounded_to, weights, given.weights, weights_at);
        return {x_at,
                given.rounded_weights ? given.rounded_weights : weights_at,
                given.bias,
                given.residual,
                out ? static_cast<void *>(out_at) : given.out,
                out_at + size_of_halves(out)};
    }
};

static Extents extents_of(const pfg_conv &conv, const pfg_method &method)
{
    const pfg_window &window = conv.window;
    return {Volume(window, false, 1).count, window.inputs / conv.groups * window.outputs * taps_of(window),
            method.family == PFG_CUDNN ? Volume(window, true, 1).count : 0};
}

static Extents extents_of(const pfg_matmul &matmul)
{
    return {pfg_extent(&matmul.a), pfg_extent(&matmul.b), 0};
}

static bool plan_conv(const pfg_queue *queue, pfg_libraries *libraries, const void *problem,
                      pfg_method *method)
{
    const pfg_conv &conv = *static_cast<const pfg_conv *>(problem);
    method->workspace_size = 0;
    if (method->variant < 0 || method->splits < 1)
        return false;
    switch (method->family) {
    case PFG_DEPTHWISE:
        return plan_depthwise(conv, *method);
    case PFG_DOTS:
        return suits_dots(gemm_of(conv));
    case PFG_TILES:
        return plan_tiling(queue, gemm_of(conv), method);
    case PFG_CUBLASLT:
        return suits_cublaslt(conv) && plan_cublaslt(queue, libraries, lt_matmul_of(conv), method) &&
               extents_of(conv, *method).reserve(method);
    case PFG_CUDNN:
        return suits_cudnn(conv) && plan_cudnn(queue, libraries, conv, method) &&
               extents_of(conv, *method).reserve(method);
    default:
        return true;
    }
}

/* Does what a library has left undone. Its results are as the convolution's lie, and so not spread. */
static void finish_after_library(pfg_queue *queue, pfg_conv conv, pfg_buffers buffers, bool added,
                                 bool activated)
{
    if (added)
        buffers.bias = buffers.residual = nullptr;
    if (activated)
        conv.epilogue.activation = PFK_IDENTITY;
    if (buffers.bias || buffers.residual || conv.epilogue.activation != PFK_IDENTITY || conv.epilogue.affine)
        finish_sums(queue, finish_of(conv, buffers), Volume(conv.window, true, 1).count / conv.window.outputs,
                    1, buffers.out);
}

static void convolve_by_library(pfg_queue *queue, pfg_libraries *libraries, const pfg_conv &conv,
                                const pfg_method &method, const pfg_buffers &buffers)
{
    Extents extents = extents_of(conv, method);
    LibraryBuffers prepared = extents.prepare(queue, method, buffers);
    if (method.family == PFG_CUBLASLT) {
        run_cublaslt(queue, libraries, lt_matmul_of(conv), method, prepared);
        return finish_after_library(queue, conv, buffers, true,
                                    lt_matmul_of(conv).activation != PFK_IDENTITY);
    }
    run_cudnn(queue, libraries, conv, method, prepared);
    bool fused = cudnn_fuses(conv, method);
    if (method.rounded_to)
        finish_halves(queue, finish_of(conv, buffers), extents.out, method.rounded_to, prepared.out);
    else
        finish_after_library(queue, conv, buffers, fused, fused && conv.epilogue.activation == PFK_RELU);
}

static void run_conv(pfg_queue *queue, pfg_libraries *libraries, const void *problem,
                     const pfg_method *method, const pfg_buffers *buffers)
{
    const pfg_conv &conv = *static_cast<const pfg_conv *>(problem);
    if (!is_countable(queue, conv.window))
        return;
    switch (method->family) {
    case PFG_DEPTHWISE:
        return convolve_depthwise(queue, conv, *method, *buffers);
    case PFG_DOTS:
        return multiply_by_dots(queue, conv, *buffers);
    case PFG_TILES:
        return multiply_by_tiles(queue, conv, *method, *buffers);
    case PFG_CUBLASLT:
    case PFG_CUDNN:
        return convolve_by_library(queue, libraries, conv, *method, *buffers);
    default:
        return convolve_directly(queue, conv, *buffers);
    }
}

static LtMatmul::Factor factor_of(const pfk_view &view, int64_t batch_stride)
{
    int64_t rows = view.dims[view.rank - 2], columns = view.dims[view.rank - 1];
    bool transposed = columns > 1 && view.strides[view.rank - 1] != view.item_size;
    return {transposed, transposed ? rows : columns, batch_stride / view.item_size};
}

/* False unless each factor steps through the whole batch with one stride. */
static bool as_lt_matmul(const pfg_matmul &matmul, LtMatmul *lt_matmul)
{
    int rank = matmul.a.rank;
    pfk_view batches[] = {matmul.a, matmul.b};
    batches[0].rank = batches[1].rank = rank - 2;
    pfk_view_merge_axes(batches, 2);
    *lt_matmul = {factor_of(matmul.a, batches[0].strides[0]),
                  factor_of(matmul.b, batches[1].strides[0]),
                  batches[0].dims[0],
                  matmul.a.dims[rank - 2],
                  matmul.b.dims[rank - 1],
                  matmul.a.dims[rank - 1]};
    return batches[0].rank == 1 && pfk_view_count(&matmul.a) > 0 && pfk_view_count(&matmul.b) > 0;
}

static size_t list_matmul_methods(const pfg_queue *, const void *problem, pfg_method *methods)
{
    LtMatmul lt_matmul;
    size_t count = list_variants(PFG_DIRECT, 1, methods);
    return count + list_variants(PFG_CUBLASLT,
                                 as_lt_matmul(*static_cast<const pfg_matmul *>(problem), &lt_matmul)
                                     ? CUBLASLT_VARIANTS
                                     : 0,
                                 methods + count);
}

static bool plan_matmul(const pfg_queue *queue, pfg_libraries *libraries, const void *problem,
                        pfg_method *method)
{
    LtMatmul lt_matmul;
    method->workspace_size = 0;
    if (method->family != PFG_CUBLASLT || method->variant < 0)
        return method->family == PFG_DIRECT;
    return as_lt_matmul(*static_cast<const pfg_matmul *>(problem), &lt_matmul) &&
           plan_cublaslt(queue, libraries, lt_matmul, method) &&
           extents_of(*static_cast<const pfg_matmul *>(problem)).reserve(method);
}

static void run_matmul(pfg_queue *queue, pfg_libraries *libraries, const void *problem,
                       const pfg_method *method, const pfg_buffers *buffers)
{
    const pfg_matmul &matmul = *static_cast<const pfg_matmul *>(problem);
    LtMatmul lt_matmul;
    if (method->family == PFG_CUBLASLT && as_lt_matmul(matmul, &lt_matmul))
        run_cublaslt(queue, libraries, lt_matmul, *method,
                     extents_of(matmul).prepare(queue, *method, *buffers));
    else
        multiply_directly(queue, matmul, *buffers);
}

} // namespace pfg

using namespace pfg;

const char *const PFG_FAMILY_NAMES[PFG_FAMILIES] = {"direct", "depthwise", "dots",
                                                    "tiles",  "cublaslt",  "cudnn"};
const pfg_method_table PFG_CONV = {list_conv_methods, plan_conv, run_conv};
const pfg_method_table PFG_MATMUL = {list_matmul_methods, plan_matmul, run_matmul};

pfg_libraries *pfg_libraries_new(void)
{
    return static_cast<pfg_libraries *>(calloc(1, sizeof(pfg_libraries)));
}

void pfg_libraries_free(pfg_libraries *libraries)
{
    close_cublaslt(libraries->cublaslt);
    close_cudnn(libraries->cudnn);
    free(libraries);
}

pfg_library_state pfg_library_state_of(pfg_libraries *libraries, pfg_family family)
{
    return family == PFG_CUBLASLT ? cublaslt_state(libraries) : cudnn_state(libraries);
}

int64_t pfg_extent(const pfk_view *factor)
{
    int64_t last = 0;
    for (int axis = 0; axis < factor->rank; axis++)
        last += (factor->dims[axis] - 1) * factor->strides[axis] / factor->item_size;
    return pfk_view_count(factor) ? last + 1 : 0;
}

void pfg_conv_pack(pfg_queue *queue, const pfg_conv *conv, const float *filter, float *packed)
{
    const pfg_window &window = conv->window;
    int64_t dims[] = {conv->transposed ? window.inputs : window.outputs,
                      (conv->transposed ? window.outputs : window.inputs) / conv->groups, taps_of(window)};
    static const int64_t TAPS_FIRST[] = {2, 1, 0}, CHANNELS_LAST[] = {0, 2, 1}, AS_IT_IS[] = {0, 1, 2};
    const int64_t *order = is_depthwise(*conv) || spreads(*conv) ? TAPS_FIRST
                           : window.channels_last                ? CHANNELS_LAST
                                                                 : AS_IT_IS;
    pfk_view from =
        pfk_view_permute(pfk_view_dense(const_cast<float *>(filter), PFK_F32, sizeof(float), 3, dims), order);
    pfg_copy(queue, from, pfk_view_dense(packed, PFK_F32, sizeof(float), 3, from.dims));
}
