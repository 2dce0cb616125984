/* Convolutions and matmuls. Each has several methods, ours and NVIDIA's, for the caller to time. */
#ifndef PFG_CONV_MATMUL_H
#define PFG_CONV_MATMUL_H

#include "common/epilogue.h"
#include "cuda/images.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "common/attention.h"

/* epilogue(convolution + bias + residual); with channels first, just the convolution. A linear layer is a
 * convolution with one tap, along its rows. */
typedef struct {
    pfg_window window;
    int64_t groups;
    bool transposed, has_bias, has_residual;
    pfk_epilogue epilogue;
} pfg_conv;

/* Views of [batch...][rows][depth] and [batch...][depth][columns], with the same batch. Their data is not
 * read. */
typedef struct {
    pfk_view a, b;
} pfg_matmul;

/* For a matmul, `x` and `weights` are a and b. The result overlaps none of the others. */
typedef struct {
    const float *x, *weights, *bias, *residual;
    float *out;
    void *workspace;
    const void *rounded_weights; /* from pfg_round; if NULL, a method that needs them rounds on each run */
} pfg_buffers;

typedef enum {
    PFG_DIRECT,
    PFG_DEPTHWISE,
    PFG_DOTS,
    PFG_TILES,
    PFG_CUBLASLT,
    PFG_CUDNN,
    PFG_FAMILIES
} pfg_family;
extern const char *const PFG_FAMILY_NAMES[PFG_FAMILIES];

typedef struct {
    pfg_family family;
    int variant, splits;
    /* PFK_F16 or PFK_BF16 has cuBLASLt and cuDNN multiply in that type, and sum in float32. 0 is float32. */
    pfk_dtype rounded_to;
    /* Set by `plan`. */
    size_t workspace_size, library_workspace_size;
    uint64_t algorithm[8];
} pfg_method;

/* cuBLASLt and cuDNN are opened when a method first needs them. Where one is missing, its methods do not
 * apply. */
typedef struct pfg_libraries pfg_libraries;
pfg_libraries *pfg_libraries_new(void);
void pfg_libraries_free(pfg_libraries *libraries);

typedef struct {
    size_t version;      /* 0 if it cannot be opened */
    const char *problem; /* NULL, or why it cannot be used, as far as is known before a `plan` */
} pfg_library_state;

/* Of PFG_CUBLASLT or PFG_CUDNN. */
pfg_library_state pfg_library_state_of(pfg_libraries *libraries, pfg_family family);

/* Whether cuDNN, given a convolution's descriptors, finds the same shape for its result. This needs no GPU.
 */
typedef enum { PFG_NO, PFG_YES, PFG_CANNOT_ASK } pfg_verdict;
pfg_verdict pfg_cudnn_takes_shape(pfg_libraries *libraries, const pfg_conv *conv, pfk_dtype rounded_to);

enum { PFG_MOST_METHODS = 48 };

typedef struct {
    /* Those worth timing. The first always applies, and is the best guess. */
    size_t (*list)(const pfg_queue *queue, const void *problem, pfg_method *methods);
    /* Whether this method applies. */
    bool (*plan)(const pfg_queue *queue, pfg_libraries *libraries, const void *problem, pfg_method *method);
    void (*run)(pfg_queue *queue, pfg_libraries *libraries, const void *problem, const pfg_method *method,
                const pfg_buffers *buffers);
} pfg_method_table;

extern const pfg_method_table PFG_CONV, PFG_MATMUL;

/* Puts a filter, shaped as Paddle's, into the order that the methods read. Only what a filter's op says
 * without its input is used: the layout, channels, groups, kernels, strides and dilations. */
void pfg_conv_pack(pfg_queue *queue, const pfg_conv *conv, const float *filter, float *packed);

/* To PFK_F16 or PFK_BF16. */
void pfg_round(pfg_queue *queue, pfk_dtype dtype, int64_t count, const float *x, void *out);

/* The floats from the start of a factor to its end. */
int64_t pfg_extent(const pfk_view *factor);

/* For trying a method. The noise lies between -1 and 1, and `found` is in the GPU's memory. */
typedef struct {
    float largest_error, largest_element;
} pfg_comparison;

void pfg_fill_with_noise(pfg_queue *queue, uint32_t seed, int64_t count, float *out);
void pfg_compare(pfg_queue *queue, int64_t count, const float *actual, const float *expected,
                 pfg_comparison *found);

enum { PFG_ATTENTION_WIDTH = 128 }; /* the most depth and width */
void pfg_attend(pfg_queue *queue, const pfk_attention *attention);

#ifdef __cplusplus
}
#endif
#endif
