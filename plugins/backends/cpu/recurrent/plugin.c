/* cpu_tuned_recurrent: recurrent layers, and the ops that follow them, on the tuned kernels. */
#include "recurrent.h"

PF_PLUGIN(cx)
{
    add_rnn(cx);
    add_sequence_pool(cx);
    add_viterbi(cx);
    add_sequence_layers(cx);
}
