/* The groups of the family's reference lowerings. */
#ifndef CPU_MATH_LOWERINGS_H
#define CPU_MATH_LOWERINGS_H

#include <pf.h>

void add_complex_lowerings(pf_ctx *cx);
void add_complex_function_lowerings(pf_ctx *cx);
void add_comparison_lowerings(pf_ctx *cx);
void add_einsum_lowering(pf_ctx *cx);
void add_float8_lowering(pf_ctx *cx);
void add_frame_lowerings(pf_ctx *cx);
void add_geometry_lowerings(pf_ctx *cx);
void add_product_lowerings(pf_ctx *cx);

#endif
