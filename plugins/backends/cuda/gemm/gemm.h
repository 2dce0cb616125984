/* The parts of cuda_gemm. */
#ifndef CUDA_GEMM_H
#define CUDA_GEMM_H

#include "cuda/conv_matmul.h"
#include "gpu.h"
#include "kit/tuned/fused_attention.h"

/* choose.c */
typedef struct {
    const pfg_method_table *methods;
    const void *problem;
    const char *question;                     /* the same for problems that the same method suits */
    int64_t x_count, weight_count, out_count; /* in floats */
    pfg_buffers given;                        /* the weights and bias; noise stands in for NULL weights */
    bool has_residual;
} tuning_problem;

/* Sizes within about a quarter of each other give the same number. */
int64_t size_class(int64_t size);
/* The fastest method, as remembered or else as timed now. */
pf_status choose_method(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *method);
/* NULL on failure. */
pfg_libraries *libraries_of(pf_ctx *cx, const pf_call *call);

/* PFK_F16 or PFK_BF16, as the option `precision` says, or else 0. */
pfk_dtype rounded_type(pf_ctx *cx);
/* Plans the method, if it applies. */
bool applies(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *method);

/* autotune.c. The direct kernel wins if no other can be trusted. */
pfg_method fastest_method(pf_ctx *cx, const pf_call *call, const tuning_problem *tuned, pfg_method *methods,
                          size_t count);

/* matmul.c */
pf_status choose_matmul_method(pf_ctx *cx, const pf_call *call, const pfg_matmul *matmul, pfg_method *method);

/* layer.c: what convolutions and linear layers do alike. */
typedef struct {
    pfg_conv conv; /* without its residual and epilogue, if those are added late */
    pfk_epilogue epilogue;
    pfg_buffers constants; /* NULL weights are packed on each run, from operand 1 */
    size_t packed_offset;  /* in the workspace, for those */
    pfg_method method;
    late_sum late;
} layer;

pfg_conv linear_as_conv(int64_t rows, int64_t inputs, int64_t outputs);
pf_status choose_conv_method(pf_ctx *cx, const pf_call *call, const pfg_conv *conv, pfg_buffers constants,
                             pfg_method *method);
/* Keeps packed weights, and for a lower precision a rounded copy. */
pf_status keep_weights(pf_ctx *cx, const pf_call *call, const float *packed);
/* Call it after conv.window has its sizes. */
pf_status reshape_layer(pf_ctx *cx, pf_call *call, const pf_type *raw_result);
pf_status run_layer(pf_ctx *cx, pf_call *call);

void add_convolutions(pf_ctx *cx);
void add_linear(pf_ctx *cx);
void add_matmul(pf_ctx *cx);
void add_einsum(pf_ctx *cx);
void add_recurrent(pf_ctx *cx);
void add_decoders(pf_ctx *cx);

/* attention.c and merge_projections.c */
#define ATTENTION GPU_NAME ".attention"
void add_attention(pf_ctx *cx);
pf_status merge_projections(pf_ctx *cx, pf_op op);

#endif
