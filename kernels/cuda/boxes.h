/* Making, pooling and choosing among boxes. Each does what the reference kernels do, except that of equal
 * scores the earlier box comes first, or for proposals the later. Pointers are to the GPU's memory, in
 * settings too. `starts` has each image's first row, and then the number of rows. */
#ifndef PFG_BOXES_H
#define PFG_BOXES_H

#include "cuda/views.h"

#ifdef __cplusplus
#include "common/yolo.h" /* whose own headers must not be in extern "C" */
extern "C" {
#endif

#include "cpu/reference/box_nms.h"
#include "cpu/reference/box_pooling.h"
#include "cpu/reference/box_priors.h"
#include "cpu/reference/box_proposals.h"

typedef struct {
    const int64_t *starts;
    int64_t images, rows;
} pfg_batch;

/* boxes.cu */

typedef struct {
    pfk_prior_grid grid;
    const pfk_prior *priors;
    int64_t count;
    float variance[4];
} pfg_priors;

void pfg_lay_priors(pfg_queue *queue, const pfg_priors *priors, float *boxes, float *variances);
void pfg_code_boxes(pfg_queue *queue, const pfk_box_coding *coding, int64_t count);
void pfg_clip_boxes(pfg_queue *queue, pfg_batch batch, int64_t boxes_per_row, const float *boxes,
                    const float *image_info, float *out);
/* `out` is [rows][columns]. */
void pfg_compare_boxes(pfg_queue *queue, int64_t rows, int64_t columns, float pixel, const float *x,
                       const float *y, float *out);
/* `image_sizes` is [images][2], with the height first. */
void pfg_decode_yolo(pfg_queue *queue, const pfk_ref_yolo *yolo, const float *x, pfk_view image_sizes,
                     float *boxes, float *scores);
/* A box that it cannot align is a fault. */
void pfg_align_boxes(pfg_queue *queue, const pfk_ref_box_pooling *pooling, pfg_batch batch, const float *x,
                     const float *boxes, float *out);
/* The number of rows of each image. */
void pfg_count_rows(pfg_queue *queue, const int64_t *starts, int64_t images, int32_t *counts);

/* nms.cu. The size of a result depends on the data, so the caller reads `starts` between the two steps. */

typedef enum {
    PFG_GREEDY_NMS,
    PFG_MATRIX_NMS,
    PFG_ONNX_NMS,   /* of any two opposite corners, with a limit for each class and none for an image */
    PFG_ORDERED_NMS /* by pfk_box_similarity, of boxes without scores that come best first */
} pfg_nms_kind;

typedef struct {
    pfg_nms_kind kind;
    pfk_ref_nms rule; /* of boxes, and not of polygons */
    int64_t images, classes, longest /* the most rows of an image */, background;
    /* If there are starts, the scores are [rows][classes] with a box each; or else [images][classes][rows].
     */
    const int64_t *starts;
    const float *scores;
    float score_threshold;
    bool takes_all; /* there is no threshold */
} pfg_nms;

/* In the workspace. */
typedef struct {
    void *entries;
    int64_t stride, *starts;
} pfg_survivors;

/* Each may be NULL. */
typedef struct {
    float *rows;        /* a class, a score and a box */
    int32_t *boxes;     /* its number among all */
    int64_t *triples;   /* an image, a class and a box in that image */
    int64_t *positions; /* in its image */
} pfg_detections;

size_t pfg_nms_workspace_size(const pfg_nms *nms);
pfg_survivors pfg_suppress(pfg_queue *queue, const pfg_nms *nms, void *workspace);
void pfg_write_detections(pfg_queue *queue, const pfg_nms *nms, pfg_survivors survivors, int64_t count,
                          pfg_detections out);

/* proposals.cu */

typedef struct {
    pfk_ref_proposing how; /* with a positive threshold */
    int64_t images, info_width;
    const float *scores, *codes, *image_info;
} pfg_proposals;

size_t pfg_proposals_workspace_size(const pfg_proposals *proposals);
pfg_survivors pfg_propose(pfg_queue *queue, const pfg_proposals *proposals, void *workspace);
void pfg_write_proposals(pfg_queue *queue, const pfg_proposals *proposals, pfg_survivors survivors,
                         int64_t count, void *workspace, float *boxes, float *scores);

/* These two need a workspace of pfg_sort_workspace_size(rows). */

/* `levels` has a segment for each image of each level in turn. `out_starts` are those of the best `kept`. */
void pfg_collect(pfg_queue *queue, pfg_batch levels, int64_t images, int64_t kept, const float *boxes,
                 const float *scores, void *workspace, float *out, int64_t *out_starts);
/* Orders the boxes by level. `out_starts` has a segment for each image of each level, and `places` says where
 * each box went. */
void pfg_distribute(pfg_queue *queue, const pfk_ref_pyramid *pyramid, pfg_batch batch, const float *boxes,
                    void *workspace, float *out, int32_t *places, int64_t *out_starts);

#ifdef __cplusplus
}
#endif
#endif
