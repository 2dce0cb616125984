/* The groups of the family's reference lowerings. */
#ifndef CPU_SEQUENCE_LOWERINGS_H
#define CPU_SEQUENCE_LOWERINGS_H

#include "kit/lowering/sequence_rows.h"

void add_recurrent_lowerings(pf_ctx *cx);
void add_arranging_lowerings(pf_ctx *cx);
void add_layer_lowerings(pf_ctx *cx);
void add_decoder_lowerings(pf_ctx *cx);
void add_beam_search_lowering(pf_ctx *cx);

#endif
