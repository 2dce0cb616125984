/* cuda_gemm: convolutions, matrix products, recurrent layers and attention on the GPU. */
#include "products.h"

PF_PLUGIN(cx)
{
    add_convolutions(cx);
    add_linear(cx);
    add_matmul(cx);
    add_recurrent(cx);
    add_attention(cx);
}
