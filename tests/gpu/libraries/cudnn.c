/* A mock of cuDNN's convolutions. As the real one may, it lacks some algorithms for channels-last tensors. */
#include "libraries.h"

#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop

enum { AXES = 3 };

struct cudnnContext {
    cudaStream_t stream;
};

/* A filter's axes are as an image's, with its outputs for the batch. Missing spatial axes come last. */
struct cudnnTensorStruct {
    pfk_dtype dtype;
    bool channels_last;
    int dims[2 + AXES];
};
typedef struct cudnnTensorStruct tensor;

struct cudnnConvolutionStruct {
    int paddings[AXES], strides[AXES], dilations[AXES], groups;
};

struct cudnnActivationStruct {
    cudnnActivationMode_t mode;
};

typedef struct {
    struct cudnnConvolutionStruct how;
    tensor wide, filter, narrow;
    bool backward, relu;
    const void *x, *weights, *residual, *bias;
    void *out, *workspace;
} convolution;

// clang-format off
#define LIFETIME(Kind, type) \
    cudnnStatus_t cudnnCreate##Kind##Descriptor(cudnn##Kind##Descriptor_t *made) { return *made = calloc(1, sizeof(type)), 0; } \
    cudnnStatus_t cudnnDestroy##Kind##Descriptor(cudnn##Kind##Descriptor_t made) { return free(made), 0; }
LIFETIME(Tensor, tensor) LIFETIME(Filter, tensor)
LIFETIME(Convolution, struct cudnnConvolutionStruct) LIFETIME(Activation, struct cudnnActivationStruct)

size_t cudnnGetVersion(void) { return CUDNN_VERSION + has_library_fault(OTHER_VERSION); }
const char *cudnnGetErrorString(cudnnStatus_t status) { return status ? "the mock cuDNN refused" : "success"; }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return free(handle), 0; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) { return handle->stream = stream, 0; }
cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t how, int groups) { return how->groups = groups, 0; }
cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t how, cudnnMathType_t math) { return (void)how, (void)math, 0; }
// clang-format on

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    if (has_library_fault(DOES_NOT_START) || check_context())
        return CUDNN_STATUS_NOT_INITIALIZED;
    return *handle = calloc(1, sizeof **handle), 0;
}

cudnnStatus_t cudnnSetTensorNdDescriptorEx(cudnnTensorDescriptor_t is, cudnnTensorFormat_t format,
                                           cudnnDataType_t type, int rank, const int dims[])
{
    *is = (tensor){type == CUDNN_DATA_HALF       ? PFK_F16
                   : type == CUDNN_DATA_BFLOAT16 ? PFK_BF16
                                                 : PFK_F32,
                   format == CUDNN_TENSOR_NHWC,
                   {1, 1, 1, 1, 1}};
    memcpy(is->dims, dims, (size_t)rank * sizeof *dims);
    return 0;
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t is, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int dims[])
{
    return cudnnSetTensorNdDescriptorEx((tensor *)is, format, type, rank, dims);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t how, int axes,
                                              const int paddings[], const int strides[],
                                              const int dilations[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute)
{
    for (int axis = 0; axis < AXES; axis++) {
        how->paddings[axis] = axis < axes ? paddings[axis] : 0;
        how->strides[axis] = axis < axes ? strides[axis] : 1;
        how->dilations[axis] = axis < axes ? dilations[axis] : 1;
    }
    return mode == CUDNN_CROSS_CORRELATION && compute == CUDNN_DATA_FLOAT ? 0 : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t is, cudnnActivationMode_t mode,
                                           cudnnNanPropagation_t nans, double limit)
{
    (void)nans, (void)limit;
    return is->mode = mode, 0;
}

cudnnStatus_t cudnnGetConvolutionNdForwardOutputDim(cudnnConvolutionDescriptor_t how,
                                                    cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t filter,
                                                    int rank, int dims[])
{
    const int *kernel = ((tensor *)filter)->dims;
    dims[0] = x->dims[0], dims[1] = kernel[0];
    for (int axis = 0; axis < rank - 2; axis++)
        dims[2 + axis] = 1 + (x->dims[2 + axis] + 2 * how->paddings[axis] -
                              (kernel[2 + axis] - 1) * how->dilations[axis] - 1) /
                                 how->strides[axis];
    return x->dims[1] == kernel[1] * how->groups ? 0 : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                      cudnnFilterDescriptor_t filter,
                                                      cudnnConvolutionDescriptor_t how,
                                                      cudnnTensorDescriptor_t y,
                                                      cudnnConvolutionFwdAlgo_t algorithm, size_t *size)
{
    (void)handle, (void)filter, (void)how, (void)y;
    *size = LIBRARY_WORKSPACE;
    return x->channels_last && x->dims[1] % 4 && algorithm != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM
               ? CUDNN_STATUS_NOT_SUPPORTED
               : 0;
}

cudnnStatus_t
cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t filter,
                                             cudnnTensorDescriptor_t y, cudnnConvolutionDescriptor_t how,
                                             cudnnTensorDescriptor_t x,
                                             cudnnConvolutionBwdDataAlgo_t algorithm, size_t *size)
{
    (void)handle, (void)filter, (void)y, (void)how, (void)x, (void)algorithm;
    return *size = LIBRARY_WORKSPACE, 0;
}

static int64_t pixels_of(const tensor *is)
{
    return (int64_t)is->dims[2] * is->dims[3] * is->dims[4];
}

static int64_t place(const tensor *is, int64_t image, int64_t channel, int64_t pixel)
{
    return image * is->dims[1] * pixels_of(is) +
           (is->channels_last ? pixel * is->dims[1] + channel : channel * pixels_of(is) + pixel);
}

/* The wide pixel under a tap at a narrow one, or -1 in the padding. */
static int64_t pixel_under(const convolution *c, int64_t pixel, int64_t tap)
{
    int64_t found = 0, stride = 1;
    for (int axis = AXES; axis--; stride *= c->wide.dims[2 + axis]) {
        int64_t at = pixel % c->narrow.dims[2 + axis] * c->how.strides[axis] - c->how.paddings[axis] +
                     tap % c->filter.dims[2 + axis] * c->how.dilations[axis];
        if (at < 0 || at >= c->wide.dims[2 + axis])
            return -1;
        found += at * stride;
        pixel /= c->narrow.dims[2 + axis], tap /= c->filter.dims[2 + axis];
    }
    return found;
}

static void add_products(const convolution *c, int64_t image, int64_t pixel, int64_t tap, double *sums)
{
    int64_t under = pixel_under(c, pixel, tap), outputs = c->filter.dims[0], inputs = c->filter.dims[1];
    for (int64_t i = 0; under >= 0 && i < outputs * inputs; i++) {
        int64_t output = i / inputs, group = output / (outputs / c->how.groups);
        int64_t narrow = place(&c->narrow, image, output, pixel),
                wide = place(&c->wide, image, group * inputs + i % inputs, under);
        sums[c->backward ? wide : narrow] +=
            element_at(c->x, c->wide.dtype, c->backward ? narrow : wide) *
            element_at(c->weights, c->filter.dtype, place(&c->filter, output, i % inputs, tap));
    }
}

static const char *convolve(const void *arguments)
{
    const convolution *c = arguments;
    const tensor *out = c->backward ? &c->wide : &c->narrow;
    int64_t count = place(out, out->dims[0], 0, 0), pixels = pixels_of(&c->narrow);
    double *sums = calloc((size_t)count, sizeof *sums);
    memset(c->workspace, 0xFF, LIBRARY_WORKSPACE);
    for (int64_t i = 0; i < out->dims[0] * pixels; i++)
        for (int64_t tap = 0; tap < pixels_of(&c->filter); tap++)
            add_products(c, i / pixels, i % pixels, tap, sums);
    for (int64_t i = 0; i < count; i++) {
        double x =
            sums[i] + (c->residual ? element_at(c->residual, out->dtype, i) : 0) +
            (c->bias ? element_at(c->bias, out->dtype, (out->channels_last ? i : i / pixels) % out->dims[1])
                     : 0);
        x = c->relu ? fmax(x, 0) : x;
        store_real((char *)c->out + i * (out->dtype == PFK_F32 ? 4 : 2), out->dtype,
                   i ? x : with_planted_fault(x));
    }
    free(sums);
    return NULL;
}

static bool lies_on_gpu(const void *data, const tensor *is)
{
    return !check_range(data, (size_t)place(is, is->dims[0], 0, 0) * (is->dtype == PFK_F32 ? 4 : 2), false);
}

static cudnnStatus_t queue(cudnnHandle_t handle, convolution c, size_t workspace_size)
{
    if (!lies_on_gpu(c.x, c.backward ? &c.narrow : &c.wide) || !lies_on_gpu(c.weights, &c.filter) ||
        !lies_on_gpu(c.out, c.backward ? &c.wide : &c.narrow) || workspace_size < LIBRARY_WORKSPACE ||
        check_range(c.workspace, workspace_size, false))
        return CUDNN_STATUS_BAD_PARAM;
    return stand_in_launch(handle->stream, (uintptr_t)convolve, convolve, &c, sizeof c)
               ? CUDNN_STATUS_EXECUTION_FAILED
               : 0;
}

static bool is(const void *factor, float number)
{
    return *(const float *)factor == number;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_is,
                                      const void *x, cudnnFilterDescriptor_t filter, const void *weights,
                                      cudnnConvolutionDescriptor_t how, cudnnConvolutionFwdAlgo_t algorithm,
                                      void *workspace, size_t size, const void *beta,
                                      cudnnTensorDescriptor_t y_is, void *y)
{
    (void)algorithm;
    convolution c = {
        *how, *x_is, *(tensor *)filter, *y_is, .x = x, .weights = weights, .out = y, .workspace = workspace};
    return is(alpha, 1) && is(beta, 0) ? queue(handle, c, size) : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t filter, const void *weights,
                                           cudnnTensorDescriptor_t y_is, const void *y,
                                           cudnnConvolutionDescriptor_t how,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t size, const void *beta, cudnnTensorDescriptor_t x_is,
                                           void *x)
{
    convolution c = {*how,
                     *x_is,
                     *(tensor *)filter,
                     *y_is,
                     true,
                     .x = y,
                     .weights = weights,
                     .out = x,
                     .workspace = workspace};
    bool is_deterministic = algorithm != CUDNN_CONVOLUTION_BWD_DATA_ALGO_0;
    return is(alpha, 1) && is(beta, 0) && is_deterministic ? queue(handle, c, size)
                                                           : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x_is, const void *x,
    cudnnFilterDescriptor_t filter, const void *weights, cudnnConvolutionDescriptor_t how,
    cudnnConvolutionFwdAlgo_t algorithm, void *workspace, size_t size, const void *residual_share,
    cudnnTensorDescriptor_t residual_is, const void *residual, cudnnTensorDescriptor_t bias_is,
    const void *bias, cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t y_is, void *y)
{
    bool relu = activation->mode == CUDNN_ACTIVATION_RELU;
    convolution c = {*how,  *x_is,   *(tensor *)filter,
                     *y_is, false,   relu,
                     x,     weights, is(residual_share, 1) ? residual : NULL,
                     bias,  y,       workspace};
    return is(alpha, 1) && lies_on_gpu(bias, bias_is) && lies_on_gpu(residual, residual_is) &&
                   (relu || algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)
               ? queue(handle, c, size)
               : CUDNN_STATUS_NOT_SUPPORTED;
}
