/* cpu_sequence: lowerings for recurrent layers, decoders and ops on sequences of rows. */
#include "lowerings.h"

PF_PLUGIN(cx)
{
    add_recurrent_lowerings(cx);
    add_tuned_rnn_lowering(cx);
    add_arranging_lowerings(cx);
    add_layer_lowerings(cx);
    add_decoder_lowerings(cx);
}
