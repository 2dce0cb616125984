/* Pooling, resizing and sampling of volumes in either layout. */
#ifndef PFG_IMAGES_H
#define PFG_IMAGES_H

#include "cuda/views.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "cpu/reference/warp.h"

/* The shapes on both sides of a window that moves through depth, height and width. */
typedef struct {
    bool channels_last;
    int64_t batch, inputs, outputs; /* the last two are channels */
    pfk_slide axes[3];
} pfg_window;

/* The views in `how` are not read. Pooling takes the maximum or the mean; resizing is nearest or linear. */
size_t pfg_pool_workspace_size(const pfg_window *window, const pfk_ref_pooling *how);
void pfg_pool(pfg_queue *queue, const pfg_window *window, const pfk_ref_pooling *how, const float *x,
              float *out, void *workspace);
/* `residual`, which is added, may be NULL or `out`. */
void pfg_resize(pfg_queue *queue, const pfg_window *window, const pfk_ref_resizing *how, const float *x,
                const float *residual, float *out);
void pfg_grid_sample(pfg_queue *queue, int64_t batch, const pfk_grid_sampling *how);

#ifdef __cplusplus
}
#endif
#endif
