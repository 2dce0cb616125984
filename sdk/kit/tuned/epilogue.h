/* Activations and scalings as the tuned kernels' epilogues, and epilogues as a fused op's attributes. */
#ifndef PF_KIT_TUNED_EPILOGUE_H
#define PF_KIT_TUNED_EPILOGUE_H

#include "common/epilogue.h"

#include <pf.h>

#define EPILOGUE_SIGNATURE                                                                          \
    "activation: string = \"identity\", alpha: float = 0, beta: float = 0, post_scale: float = 1, " \
    "post_shift: float = 0"

/* Whether the op is an activation of its first operand whose parameters are known; if so, which. */
bool is_activation(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue);

/* The same for a `scale` op. */
bool is_scaling(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue);

/* For either. */
bool is_unary(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue);
pf_status accept_unary(pf_ctx *cx, pf_op op);

const char *activation_name(pfk_activation activation);
/* Fails the context if there is none. */
pfk_activation activation_named(pf_ctx *cx, const char *name);

/* Sets those attributes of EPILOGUE_SIGNATURE that differ from their defaults. */
void write_epilogue(pf_ctx *cx, pf_op op, const pfk_epilogue *epilogue);
pf_status read_epilogue(pf_ctx *cx, pf_op op, pfk_epilogue *epilogue);

#endif
