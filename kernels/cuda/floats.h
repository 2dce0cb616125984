/* Elementwise arithmetic and normalisation at the speed of memory. The result may be an operand of its size.
 */
#ifndef PFG_FLOATS_H
#define PFG_FLOATS_H

#include "common/program.h"
#include "cuda/views.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "cpu/reference/quantize.h"

typedef enum {
    PFG_ADD,
    PFG_SUBTRACT,
    PFG_MULTIPLY,
    PFG_DIVIDE,
    PFG_MAXIMUM,
    PFG_MINIMUM,
    PFG_PRELU
} pfg_operator;

typedef enum {
    PFG_ABS,
    PFG_ERF,
    PFG_FLOOR,
    PFG_LOG,
    PFG_RECIPROCAL,
    PFG_RSQRT,
    PFG_SQRT,
    PFG_SQUARE
} pfg_function;

void pfg_apply(pfg_queue *queue, pfg_function function, int64_t count, const float *x, float *out);
void pfg_activate(pfg_queue *queue, const pfk_epilogue *epilogue, int64_t count, const float *x, float *out);
/* The operands are broadcast to the result. */
void pfg_binary(pfg_queue *queue, pfg_operator operation, const pfk_epilogue *epilogue, pfk_view a,
                pfk_view b, pfk_view out);

/* The inputs are broadcast to the result, which is dense. The program must not reduce. */
void pfg_run_program(pfg_queue *queue, const pfk_program *program, const pfk_view *inputs, pfk_view out);

/* Element i has scale i / run % channels. */
typedef struct {
    bool quantizes, dequantizes;
    pfk_levels levels;
    int64_t run, channels;
} pfg_conversion;

void pfg_convert(pfg_queue *queue, const pfg_conversion *conversion, int64_t count, const float *x,
                 const float *scales, float *out);

void pfg_softmax_rows(pfg_queue *queue, int64_t rows, int64_t length, const float *x, float *out);
/* `scale` and `bias` may be NULL. */
void pfg_layer_norm(pfg_queue *queue, int64_t rows, int64_t length, float epsilon, const float *x,
                    const float *scale, const float *bias, float *out);

#ifdef __cplusplus
}
#endif
#endif
