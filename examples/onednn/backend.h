/* The parts of the oneDNN back end. */
#ifndef ONEDNN_BACKEND_H
#define ONEDNN_BACKEND_H

#include <pf.h>

#ifdef __cplusplus
extern "C" {
#endif

/* relu(convolution + bias + residual). Images have their channels last, and the filter is shaped as Paddle's.
 */
#define CONV "onednn.conv"
enum { CONV_X, CONV_FILTER, CONV_BIAS, CONV_RESIDUAL, CONV_OPERANDS };

void add_conv_op(pf_ctx *cx);       /* claim.c */
void add_conv_lowering(pf_ctx *cx); /* conv.cpp */

#ifdef __cplusplus
}
#endif
#endif
