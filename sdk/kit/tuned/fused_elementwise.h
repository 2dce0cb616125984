/* DEVICE.elementwise: elementwise ops and reductions of the last axis, as one pfk_program.
 *
 * `instructions` has a word for each: an opcode's name, an activation's, or "scale". `operands` has the two
 * values that each reads, and `parameters` its alpha and beta, or its scale and shift. */
#ifndef PF_KIT_TUNED_FUSED_ELEMENTWISE_H
#define PF_KIT_TUNED_FUSED_ELEMENTWISE_H

#include "common/program.h"

#include <pf.h>

#define FUSED_ELEMENTWISE_SIGNATURE "xs... -> out {instructions: string, operands: ints, parameters: floats}"

pf_status infer_fused_elementwise(pf_ctx *cx, pf_op op);

/* Fails unless the attributes hold a valid program. */
pf_status read_program(pf_ctx *cx, pf_op op, pfk_program *program);

/* Each epilogue must be an activation or a scaling, not both. */
pf_value build_program(pf_ctx *cx, const char *device, const pfk_program *program, const pf_value *inputs);

typedef struct {
    const char *device;
    bool (*lowers_alone)(pf_ctx *cx, pf_op op); /* whether the device has as fast a kernel for a single op */
    bool (*may_fuse)(pf_ctx *cx, pf_op op);     /* NULL: any op that a program can express */
} elementwise_fusion;

/* A whole-graph pass. */
pf_status fuse_elementwise(pf_ctx *cx, pf_op root, const elementwise_fusion *fusion);

#endif
