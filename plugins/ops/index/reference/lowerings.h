/* The groups of the family's reference lowerings. */
#ifndef CPU_INDEX_LOWERINGS_H
#define CPU_INDEX_LOWERINGS_H

#include <pf.h>

void add_index_put_lowering(pf_ctx *cx);
void add_search_lowerings(pf_ctx *cx);
void add_choice_lowerings(pf_ctx *cx);
void add_order_lowerings(pf_ctx *cx);

#endif
