/* cuda_gemm: convolutions, matmuls, recurrent layers and attention on the GPU. */
#include "gemm.h"

PF_PLUGIN(cx)
{
    add_convolutions(cx);
    add_linear(cx);
    add_matmul(cx);
    add_einsum(cx);
    add_recurrent(cx);
    add_decoders(cx);
    add_attention(cx);
}
