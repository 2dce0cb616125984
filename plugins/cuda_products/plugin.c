/* cuda_products: convolutions, matrix products, recurrent layers and attention on the GPU. */
#include "products.h"

PF_PLUGIN(cx)
{
    add_convolutions(cx);
    add_linear(cx);
    add_matmul(cx);
    add_recurrent(cx);
    add_attention(cx);
    pf_add_pattern(cx, GPU_NAME "_fuse_attention", "matmul", fuse_attention);
    pf_add_pattern(cx, GPU_NAME "_merge_projections", ATTENTION, merge_projections);
}
