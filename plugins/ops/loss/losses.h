/* The parts of ops_loss. */
#ifndef OPS_LOSS_LOSSES_H
#define OPS_LOSS_LOSSES_H

#include <pf.h>

/* decompose.c */
void decompose_hinge_loss(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_identity_loss(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_margin_cross_entropy(pf_ctx *cx, pf_op op, pf_value *results);
void decompose_hsigmoid_loss(pf_ctx *cx, pf_op op, pf_value *results);

/* reference/alignments.c */
void add_alignment_lowerings(pf_ctx *cx);

#endif
