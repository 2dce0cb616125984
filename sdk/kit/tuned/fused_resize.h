/* DEVICE.nearest_add and DEVICE.bilinear_add: a channels-last resizing, and the add that follows it in a
 * feature pyramid. */
#ifndef PF_KIT_TUNED_FUSED_RESIZE_H
#define PF_KIT_TUNED_FUSED_RESIZE_H

#include <pf.h>

enum { RESIZE_RESIDUAL = 4 }; /* after the operands of the plain ops */

// clang-format off
#define FUSED_RESIZE_SIGNATURE \
    "x, out_size?, size_list?, scale_tensor?, residual -> out {data_format: string, out_d: int = -1, out_h: int = -1," \
    " out_w: int = -1, scale: floats = [], align_corners: bool = true, align_mode: int = 1, step_from_sizes: bool = false," \
    " release: int = 2}"
// clang-format on

pf_status infer_fused_resize(pf_ctx *cx, pf_op op);
pf_status fuse_resize(pf_ctx *cx, pf_op op, const char *device);

/* These take the plain ops too. */
bool is_bilinear(pf_ctx *cx, pf_op op);
const pf_tensor *resize_residual(const pf_call *call);

#endif
