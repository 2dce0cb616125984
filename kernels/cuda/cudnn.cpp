/* Convolutions by cuDNN. A transposed one is the gradient, by its input, of the convolution that goes back.
 */
#include "cuda/internal/libraries.cuh"

#ifdef PFG_HAS_CUDNN
#include <cudnn.h>

#include <algorithm>

namespace pfg
{

// clang-format off
#define CALLS(X) \
    X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) X(cudnnGetErrorString) X(cudnnGetVersion) \
    X(cudnnCreateTensorDescriptor) X(cudnnSetTensorNdDescriptorEx) X(cudnnDestroyTensorDescriptor) \
    X(cudnnCreateFilterDescriptor) X(cudnnSetFilterNdDescriptor) X(cudnnDestroyFilterDescriptor) \
    X(cudnnCreateConvolutionDescriptor) X(cudnnSetConvolutionNdDescriptor) X(cudnnSetConvolutionGroupCount) \
    X(cudnnSetConvolutionMathType) X(cudnnDestroyConvolutionDescriptor) X(cudnnGetConvolutionNdForwardOutputDim) \
    X(cudnnCreateActivationDescriptor) X(cudnnSetActivationDescriptor) X(cudnnDestroyActivationDescriptor) \
    X(cudnnGetConvolutionForwardWorkspaceSize) X(cudnnConvolutionForward) X(cudnnConvolutionBiasActivationForward) \
    X(cudnnGetConvolutionBackwardDataWorkspaceSize) X(cudnnConvolutionBackwardData)
#define DECLARE(name) decltype(::name) *name;
#define FIND(name) find(name, #name);

struct Cudnn : Library {
    CALLS(DECLARE)
    cudnnHandle_t handle = nullptr;

    Cudnn() : Library(PFG_LIBRARY_FILE("cudnn", CUDNN_MAJOR))
    {
        CALLS(FIND)
        version = *problem ? 0 : cudnnGetVersion();
    }
    // clang-format on

    bool start()
    {
        cudnnStatus_t status = started || *problem ? CUDNN_STATUS_SUCCESS : cudnnCreate(&handle);
        if (status != CUDNN_STATUS_SUCCESS) {
            note(cudnnGetErrorString(status));
            handle = nullptr;
        }
        started = true;
        return handle;
    }
};

static Cudnn &cudnn_of(pfg_libraries *libraries)
{
    return *(libraries->cudnn = libraries->cudnn ? libraries->cudnn : new Cudnn);
}

pfg_library_state cudnn_state(pfg_libraries *libraries)
{
    return cudnn_of(libraries).state();
}

void close_cudnn(Cudnn *library)
{
    if (library && library->handle)
        library->cudnnDestroy(library->handle);
    delete library;
}

/* Winograd and FFT algorithms are left out. They mix the pixels of a tile, so one NaN or infinity would spoil
 * outputs whose windows do not contain it. */
static const cudnnConvolutionFwdAlgo_t FORWARD[CUDNN_VARIANTS] = {
    CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM};
/* ALGO_0 sums with atomics, and so gives other results from run to run. */
static const cudnnConvolutionBwdDataAlgo_t BACKWARD = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;

/* The forward convolution from `wide` to `narrow`. It needs no GPU. */
class DnnDescription
{
    const Cudnn &dnn;
    const cudnnDataType_t type;
    int rank = 2, narrow_dims[5];

    void describe(cudnnTensorDescriptor_t &tensor, cudnnTensorFormat_t layout, const int *dims)
    {
        if (check(dnn.cudnnCreateTensorDescriptor(&tensor)))
            check(dnn.cudnnSetTensorNdDescriptorEx(tensor, layout, type, rank, dims));
    }

  public:
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    cudnnTensorDescriptor_t wide = nullptr, narrow = nullptr, bias = nullptr;
    cudnnFilterDescriptor_t filter = nullptr;
    cudnnConvolutionDescriptor_t convolution = nullptr;
    cudnnActivationDescriptor_t activation = nullptr;

    bool check(cudnnStatus_t latest)
    {
        status = status == CUDNN_STATUS_SUCCESS ? latest : status;
        return status == CUDNN_STATUS_SUCCESS;
    }

    DnnDescription(const Cudnn &library, const pfg_conv &conv, pfk_dtype rounded_to, bool tf32)
        : dnn(library), type(!rounded_to             ? CUDNN_DATA_FLOAT
                             : rounded_to == PFK_F16 ? CUDNN_DATA_HALF
                                                     : CUDNN_DATA_BFLOAT16)
    {
        const pfg_window &window = conv.window;
        int wide_channels = conv.transposed ? window.outputs : window.inputs,
            narrow_channels = conv.transposed ? window.inputs : window.outputs;
        int wide_dims[5] = {int(window.batch), wide_channels},
            filter_dims[5] = {narrow_channels, int(wide_channels / conv.groups)};
        int bias_dims[5] = {1, narrow_channels, 1, 1, 1}, paddings[3], strides[3], dilations[3];
        narrow_dims[0] = window.batch, narrow_dims[1] = narrow_channels;
        for (const pfk_slide &axis : window.axes) {
            if (&axis == window.axes && axis.in * axis.out * axis.kernel == 1 && axis.before == 0)
                continue;
            paddings[rank - 2] = axis.before, strides[rank - 2] = axis.stride,
                            dilations[rank - 2] = axis.dilation;
            wide_dims[rank] = conv.transposed ? axis.out : axis.in;
            narrow_dims[rank] = conv.transposed ? axis.in : axis.out;
            filter_dims[rank++] = axis.kernel;
        }
        cudnnTensorFormat_t layout = window.channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
        describe(wide, layout, wide_dims);
        describe(narrow, layout, narrow_dims);
        describe(bias, layout, bias_dims);
        if (check(dnn.cudnnCreateFilterDescriptor(&filter)))
            check(dnn.cudnnSetFilterNdDescriptor(filter, type, layout, rank, filter_dims));
        if (check(dnn.cudnnCreateActivationDescriptor(&activation)))
            check(dnn.cudnnSetActivationDescriptor(
                activation,
                conv.epilogue.activation == PFK_RELU ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                CUDNN_NOT_PROPAGATE_NAN, 0));
        if (!check(dnn.cudnnCreateConvolutionDescriptor(&convolution)))
            return;
        check(dnn.cudnnSetConvolutionNdDescriptor(convolution, rank - 2, paddings, strides, dilations,
                                                  CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
        check(dnn.cudnnSetConvolutionGroupCount(convolution, conv.groups));
        check(dnn.cudnnSetConvolutionMathType(convolution,
                                              tf32 || rounded_to ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH));
    }

    /* cuDNN pads both ends alike. Where the sizes agree even so, so do the results. */
    bool has_our_shape()
    {
        int dims[5];
        return status == CUDNN_STATUS_SUCCESS &&
               check(dnn.cudnnGetConvolutionNdForwardOutputDim(convolution, wide, filter, rank, dims)) &&
               std::equal(dims, dims + rank, narrow_dims);
    }

    ~DnnDescription()
    {
        for (cudnnTensorDescriptor_t tensor : {wide, narrow, bias})
            if (tensor)
                dnn.cudnnDestroyTensorDescriptor(tensor);
        if (filter)
            dnn.cudnnDestroyFilterDescriptor(filter);
        if (convolution)
            dnn.cudnnDestroyConvolutionDescriptor(convolution);
        if (activation)
            dnn.cudnnDestroyActivationDescriptor(activation);
    }
};

/* Only the first algorithm takes an activation that is the identity. */
bool cudnn_fuses(const pfg_conv &conv, const pfg_method &method)
{
    return !method.rounded_to && !conv.transposed && conv.has_bias &&
           (conv.epilogue.activation == PFK_RELU || method.variant == 0);
}

bool plan_cudnn(const pfg_queue *queue, pfg_libraries *libraries, const pfg_conv &conv, pfg_method *method)
{
    constexpr size_t MOST_WORKSPACE = 256 << 20;
    Cudnn &dnn = cudnn_of(libraries);
    if (!dnn.start() || method->variant >= (conv.transposed ? 1 : CUDNN_VARIANTS))
        return false;
    DnnDescription described(dnn, conv, method->rounded_to, queue->tf32);
    if (!described.check(dnn.cudnnSetStream(dnn.handle, queue->stream)) || !described.has_our_shape())
        return false;
    if (conv.transposed)
        described.check(dnn.cudnnGetConvolutionBackwardDataWorkspaceSize(
            dnn.handle, described.filter, described.narrow, described.convolution, described.wide, BACKWARD,
            &method->library_workspace_size));
    else
        described.check(dnn.cudnnGetConvolutionForwardWorkspaceSize(
            dnn.handle, described.wide, described.filter, described.convolution, described.narrow,
            FORWARD[method->variant], &method->library_workspace_size));
    return described.status == CUDNN_STATUS_SUCCESS && method->library_workspace_size <= MOST_WORKSPACE;
}

void run_cudnn(pfg_queue *queue, pfg_libraries *libraries, const pfg_conv &conv, const pfg_method &method,
               const LibraryBuffers &buffers)
{
    const Cudnn &dnn = *libraries->cudnn;
    DnnDescription described(dnn, conv, method.rounded_to, queue->tf32);
    float one = 1, zero = 0;
    if (queue->error)
        return;
    if (described.status == CUDNN_STATUS_SUCCESS && conv.transposed)
        described.check(dnn.cudnnConvolutionBackwardData(
            dnn.handle, &one, described.filter, buffers.weights, described.narrow, buffers.x,
            described.convolution, BACKWARD, buffers.workspace, method.library_workspace_size, &zero,
            described.wide, buffers.out));
    else if (described.status == CUDNN_STATUS_SUCCESS && cudnn_fuses(conv, method))
        described.check(dnn.cudnnConvolutionBiasActivationForward(
            dnn.handle, &one, described.wide, buffers.x, described.filter, buffers.weights,
            described.convolution, FORWARD[method.variant], buffers.workspace, method.library_workspace_size,
            conv.has_residual ? &one : &zero, described.narrow,
            conv.has_residual ? buffers.residual : buffers.out, described.bias, buffers.bias,
            described.activation, described.narrow, buffers.out));
    else if (described.status == CUDNN_STATUS_SUCCESS)
        described.check(dnn.cudnnConvolutionForward(
            dnn.handle, &one, described.wide, buffers.x, described.filter, buffers.weights,
            described.convolution, FORWARD[method.variant], buffers.workspace, method.library_workspace_size,
            &zero, described.narrow, buffers.out));
    if (described.status != CUDNN_STATUS_SUCCESS)
        queue->error = dnn.cudnnGetErrorString(described.status);
}

} // namespace pfg

pfg_verdict pfg_cudnn_takes_shape(pfg_libraries *libraries, const pfg_conv *conv, pfk_dtype rounded_to)
{
    const pfg::Cudnn &dnn = pfg::cudnn_of(libraries);
    return *dnn.problem                                                         ? PFG_CANNOT_ASK
           : pfg::DnnDescription(dnn, *conv, rounded_to, false).has_our_shape() ? PFG_YES
                                                                                : PFG_NO;
}

#else

pfg_library_state pfg::cudnn_state(pfg_libraries *)
{
    return {0, "this build was made without its header"};
}

bool pfg::cudnn_fuses(const pfg_conv &, const pfg_method &)
{
    return false;
}

bool pfg::plan_cudnn(const pfg_queue *, pfg_libraries *, const pfg_conv &, pfg_method *)
{
    return false;
}

void pfg::run_cudnn(pfg_queue *queue, pfg_libraries *, const pfg_conv &, const pfg_method &,
                    const LibraryBuffers &)
{
    queue->error = "this build has no cuDNN";
}

void pfg::close_cudnn(Cudnn *)
{
}

pfg_verdict pfg_cudnn_takes_shape(pfg_libraries *, const pfg_conv *, pfk_dtype)
{
    return PFG_CANNOT_ASK;
}

#endif
