/* Attention, as every device's kernel takes it. */
#ifndef PFK_COMMON_ATTENTION_H
#define PFK_COMMON_ATTENTION_H

#include "common/view.h"

/* softmax(scale * q * transposed k + mask) * v. The views have the same batch axes, and then [queries][depth]
 * for q, [keys][depth] for k, [keys][width] for v, [queries][keys] for the mask, and [queries][width] for the
 * result. */
typedef struct {
    pfk_view q, k, v, mask, out; /* the mask may have no data */
    float scale;
} pfk_attention;

#endif
