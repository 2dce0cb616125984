/* The groups of the family's reference lowerings. */
#ifndef CPU_MAKE_LOWERINGS_H
#define CPU_MAKE_LOWERINGS_H

#include <pf.h>

void add_fill_lowerings(pf_ctx *cx);
void add_random_lowerings(pf_ctx *cx);
void add_diagonal_lowerings(pf_ctx *cx);

#endif
