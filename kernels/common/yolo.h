/* Decodes YOLO's predictions. An image's planes are an IoU for each anchor, if it is aware of them; and then
 * each anchor's code, confidence and classes. */
#ifndef PFK_YOLO_H
#define PFK_YOLO_H

#include "common/boxes.h"

typedef struct {
    int64_t anchor_count, classes, height, width, downsample_ratio;
    const int64_t *anchors; /* a width and a height for each */
    float threshold, centre_scale, iou_share;
    bool clip, iou_aware;
} pfk_ref_yolo;

typedef struct {
    int64_t anchor, cell;
    const float *own; /* its element of the anchor's first plane */
    float confidence;
} pfk_yolo_prediction;

PFK_ANYWHERE float yolo_sigmoid(float x)
{
    return (float)(1 / (1.0 + expf(-x)));
}

PFK_ANYWHERE pfk_yolo_prediction pfk_yolo_predict(const pfk_ref_yolo *yolo, const float *image,
                                                  int64_t anchor, int64_t cell)
{
    int64_t cells = yolo->height * yolo->width,
            plane = (yolo->iou_aware ? yolo->anchor_count : 0) + anchor * (5 + yolo->classes);
    pfk_yolo_prediction found = {anchor, cell, image + plane * cells + cell, 0};
    found.confidence = yolo_sigmoid(found.own[4 * cells]);
    if (yolo->iou_aware)
        found.confidence = powf(found.confidence, 1 - yolo->iou_share) *
                           powf(yolo_sigmoid(image[anchor * cells + cell]), yolo->iou_share);
    return found;
}

PFK_ANYWHERE float pfk_yolo_score(const pfk_ref_yolo *yolo, const pfk_yolo_prediction *of, int64_t label)
{
    return of->confidence < yolo->threshold
               ? 0
               : of->confidence * yolo_sigmoid(of->own[(5 + label) * yolo->height * yolo->width]);
}

/* The image's size is width first. */
PFK_ANYWHERE void pfk_yolo_box(const pfk_ref_yolo *yolo, const pfk_yolo_prediction *of,
                               const float *image_size, float *box)
{
    if (of->confidence < yolo->threshold) {
        box[0] = box[1] = box[2] = box[3] = 0;
        return;
    }
    const int64_t place[] = {of->cell % yolo->width, of->cell / yolo->width},
                  grid[] = {yolo->width, yolo->height};
    int64_t cells = yolo->height * yolo->width;
    for (int axis = 0; axis < 2; axis++) {
        float in_cells = (float)place[axis] + yolo_sigmoid(of->own[axis * cells]) * yolo->centre_scale -
                         (yolo->centre_scale - 1) / 2;
        float centre = in_cells * image_size[axis] / (float)grid[axis];
        float size = expf(of->own[(axis + 2) * cells]) * (float)yolo->anchors[2 * of->anchor + axis] *
                     image_size[axis] / (float)(yolo->downsample_ratio * grid[axis]);
        box[axis] = yolo->clip ? greater(0, centre - size / 2) : centre - size / 2;
        box[axis + 2] = yolo->clip ? lesser(image_size[axis] - 1, centre + size / 2) : centre + size / 2;
    }
}

#endif
