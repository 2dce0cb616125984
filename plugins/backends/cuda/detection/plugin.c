/* cuda_detection: boxes, proposals and suppression on the GPU. */
#include "detection.h"

PF_PLUGIN(cx)
{
    add_box_lowerings(cx);
    add_nms_lowerings(cx);
    add_proposal_lowerings(cx);
}
