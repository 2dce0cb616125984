/* The parts of cuda_detection. */
#ifndef CUDA_DETECTION_H
#define CUDA_DETECTION_H

#include "cuda/boxes.h"
#include "gpu.h"
#include "kit/lowering/box_settings.h"

/* The start of the initialiser of a lowering that uploads or downloads where each image's boxes start, and so
 * cannot be replayed. */
#define BY_IMAGE(name) .op = (name), .device = GPU_NAME, .score = PF_SCORE_TUNED

/* batches.c */
/* Its starts are NULL on failure. */
pfg_batch upload_batch(pf_ctx *cx, const pf_call *call, pf_ints starts);
/* Fails the context if a launch has failed. */
pf_status release_batch(pf_ctx *cx, const pf_call *call, pfg_batch batch, const pfg_queue *queue);
/* Waits for the starts of that many segments, and gives them in scratch memory. */
pf_ints download_starts(pf_ctx *cx, const pf_call *call, const pfg_queue *queue, const int64_t *starts,
                        int64_t segments);
/* As give_counts, from starts in the GPU's memory. */
void queue_counts(pf_ctx *cx, pf_call *call, pfg_queue *queue, size_t result, const int64_t *starts,
                  int64_t images);

void add_box_lowerings(pf_ctx *cx);
void add_nms_lowerings(pf_ctx *cx);
void add_proposal_lowerings(pf_ctx *cx);

#endif
