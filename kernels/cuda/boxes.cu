/* The box ops whose results have fixed sizes: a thread for each box, score or bin. */
#include "cuda/boxes.h"

#include "cuda/internal/lists.cuh"
#include "cuda/internal/operand.cuh"

namespace pfg
{

/* A bilinear sample's two pixels along one axis. */
struct Taps {
    bool inside;
    int low, high;
    float beyond;

    __device__ Taps(pfk_box_division along, int bin, int sample, int size)
    {
        float at = along.start + along.bin_size * (bin + (sample + 0.5F) / along.samples);
        inside = size > 0 && at >= -1 && at <= size;
        float within = inside ? fminf(fmaxf(at, 0), size - 1) : 0;
        low = int(within), high = min(low + 1, size - 1), beyond = within - low;
    }
};

static __device__ float mean_of_samples(const pfk_ref_box_pooling &pooling, const float *plane,
                                        const pfk_box_division *along, int across, int down)
{
    float total = 0;
    for (int i = 0; i < int(along[1].samples); i++) {
        Taps y(along[1], down, i, pooling.size[1]);
        for (int j = 0; y.inside && j < int(along[0].samples); j++) {
            Taps x(along[0], across, j, pooling.size[0]);
            auto blend = [&](int row) {
                const float *pixels = plane + row * pooling.size[0];
                return pixels[x.low] * (1 - x.beyond) + pixels[x.high] * x.beyond;
            };
            total += x.inside ? blend(y.low) * (1 - y.beyond) + blend(y.high) * y.beyond : 0;
        }
    }
    return total / fmaxf(along[0].samples * along[1].samples, 1);
}

} // namespace pfg

using namespace pfg;

void pfg_lay_priors(pfg_queue *queue, const pfg_priors *priors, float *boxes, float *variances)
{
    pfg_priors all = *priors;
    Divisor per_cell(all.count), columns(all.grid.cells[0]);
    launch_each(queue, all.count * all.grid.cells[0] * all.grid.cells[1], [=] __device__(uint32_t i) {
        uint32_t row = i, prior = per_cell.split(row), column = columns.split(row);
        int64_t cell[] = {column, row};
        pfk_place_prior(&all.grid, &all.priors[prior], cell, boxes + 4 * size_t(i));
        for (int side = 0; side < 4; side++)
            variances[4 * size_t(i) + side] = all.variance[side];
    });
}

void pfg_code_boxes(pfg_queue *queue, const pfk_box_coding *coding, int64_t count)
{
    pfk_box_coding how = *coding;
    launch_each(queue, count, [=] __device__(uint32_t i) { pfk_code_box(&how, i); });
}

void pfg_clip_boxes(pfg_queue *queue, pfg_batch batch, int64_t boxes_per_row, const float *boxes,
                    const float *image_info, float *out)
{
    launch_each(queue, batch.rows * boxes_per_row, [=] __device__(uint32_t i) {
        uint32_t image = segment_of(batch.starts, batch.images, i / uint32_t(boxes_per_row));
        pfk_box_clip_to_image(boxes + 4 * size_t(i), image_info + 3 * image, out + 4 * size_t(i));
    });
}

void pfg_compare_boxes(pfg_queue *queue, int64_t rows, int64_t columns, float pixel, const float *x,
                       const float *y, float *out)
{
    Divisor width(columns);
    launch_each(queue, rows * columns, [=] __device__(uint32_t i) {
        uint32_t row = i, column = width.split(row);
        out[i] = pfk_box_similarity(x + 4 * size_t(row), y + 4 * size_t(column), pixel, 1e-10F);
    });
}

void pfg_decode_yolo(pfg_queue *queue, const pfk_ref_yolo *settings, const float *x, pfk_view image_sizes,
                     float *boxes, float *scores)
{
    pfk_ref_yolo yolo = *settings;
    Divisor tasks(yolo.classes + 1), cells(yolo.height * yolo.width), anchors(yolo.anchor_count);
    int64_t rows = yolo.height * yolo.width * yolo.anchor_count,
            image_stride = rows * (5 + yolo.classes + yolo.iou_aware), size_stride = image_sizes.item_size;
    const char *sizes = image_sizes.data;
    pfk_dtype size_type = image_sizes.dtype;
    /* A thread makes one score, or after the last of them the box. */
    launch_each(queue, image_sizes.dims[0] * rows * tasks.value, [=] __device__(uint32_t row) {
        uint32_t label = tasks.split(row), image = row, cell = cells.split(image),
                 anchor = anchors.split(image);
        pfk_yolo_prediction prediction = pfk_yolo_predict(&yolo, x + image * image_stride, anchor, cell);
        if (label < yolo.classes) {
            scores[row * yolo.classes + label] = pfk_yolo_score(&yolo, &prediction, label);
            return;
        }
        float size[2];
        for (int axis = 0; axis < 2; axis++)
            size[axis] = load_as_int64(sizes + (2 * image + 1 - axis) * size_stride, size_type);
        pfk_yolo_box(&yolo, &prediction, size, boxes + 4 * size_t(row));
    });
}

void pfg_align_boxes(pfg_queue *queue, const pfk_ref_box_pooling *settings, pfg_batch batch, const float *x,
                     const float *boxes, float *out)
{
    pfk_ref_box_pooling pooling = *settings;
    Divisor columns(pooling.bins[0]), rows(pooling.bins[1]), channels(pooling.channels);
    Witness witness = Witness::of(queue);
    const char *too_large = "a box is too large to align";
    int64_t count = batch.rows * pooling.channels * pooling.bins[0] * pooling.bins[1];
    launch_each(queue, count, [=] __device__(uint32_t i) {
        uint32_t box = i, across = columns.split(box), down = rows.split(box), channel = channels.split(box);
        pfk_box_division along[] = {pfk_divide_box(&pooling, boxes + 4 * size_t(box), 0),
                                    pfk_divide_box(&pooling, boxes + 4 * size_t(box), 1)};
        if (along[0].samples > PFK_MOST_SAMPLES || along[1].samples > PFK_MOST_SAMPLES)
            return witness.report(box, 0, too_large);
        int64_t plane = segment_of(batch.starts, batch.images, box) * pooling.channels + channel;
        out[i] = mean_of_samples(pooling, x + plane * pooling.size[0] * pooling.size[1], along, across, down);
    });
}

void pfg_count_rows(pfg_queue *queue, const int64_t *starts, int64_t images, int32_t *counts)
{
    launch_each(queue, images, [=] __device__(uint32_t i) { counts[i] = starts[i + 1] - starts[i]; });
}
