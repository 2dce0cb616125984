/* Reference lowerings for recurrent layers, decoders and ops on sequences of rows. */
#include "lowerings.h"
#include "kit/lowering/reference.h"

void add_reference_lowerings(pf_ctx *cx)
{
    add_recurrent_lowerings(cx);
    add_arranging_lowerings(cx);
    add_layer_lowerings(cx);
    add_decoder_lowerings(cx);
    add_beam_search_lowering(cx);
}
