/* cpu_tuned_image: pooling and resizing of channels-last images on the tuned kernels. */
#include "image.h"

PF_PLUGIN(cx)
{
    add_pooling(cx);
    add_resizing(cx);
}
