/* DEVICE.conv and DEVICE.conv_transpose: a channels-last convolution by a constant filter, fused with the ops
 * that follow it. */
#ifndef PF_KIT_TUNED_FUSED_CONV_H
#define PF_KIT_TUNED_FUSED_CONV_H

#include "kit/ops/window.h"
#include "kit/tuned/epilogue.h"

enum { CONV_INPUT, CONV_FILTER, CONV_OUTPUT_SIZE, CONV_FACTORS, CONV_BIAS, CONV_RESIDUAL };
enum { CONV_CONSTANTS = 1 << CONV_FILTER | 1 << CONV_FACTORS | 1 << CONV_BIAS };

// clang-format off
#define FUSED_CONV_SIGNATURE \
    "x, filter, output_size?, factors?, bias?, residual? -> out {strides: ints = [1, 1], paddings: ints = [0, 0]," \
    " padding_algorithm: string = \"EXPLICIT\", data_format: string, dilations: ints = [1, 1], groups: int = 1," \
    " output_padding: ints = [], " EPILOGUE_SIGNATURE "}"
#define FUSED_CONV_OP(name) {name, FUSED_CONV_SIGNATURE, infer_fused_conv, .multiply_adds = conv_multiply_adds}
// clang-format on

pf_status infer_fused_conv(pf_ctx *cx, pf_op op);
pf_status accept_fused_conv(pf_ctx *cx, pf_op op);
/* Without sizes or paddings: it does not look at the input, which need not fit in a branch that never runs.
 */
window fused_conv_window(pf_ctx *cx, pf_op op);
/* With the factors multiplied in. Scratch. */
const float *fused_conv_filter(pf_ctx *cx, pf_op op);

pf_status fuse_conv(pf_ctx *cx, pf_op op, const char *device);
/* `fuse` calls fuse_conv with its device. */
void add_conv_fusion(pf_ctx *cx, const char *pass, pf_op_fn fuse);

#endif
