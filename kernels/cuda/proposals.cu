/* Region proposals: making them from anchors, merging a pyramid's levels, and choosing a level for each. */
#include "cuda/boxes.h"

#include "cuda/internal/lists.cuh"
#include "cuda/internal/packs.cuh"

namespace pfg
{

/* Each image's best anchors, as boxes in order. */
struct Candidates {
    uint32_t anchors, count;
    Lists lists;
    float *boxes, *scores, *usable; /* suppression takes `usable`, 1 or 0, for its scores */
    int64_t *starts;
    pfg_nms nms;
    void *nms_workspace;

    Candidates(const pfg_proposals &all, Workspace &workspace)
        : anchors(all.how.cells * all.how.anchors_per_cell),
          count(pfk_at_most(anchors, all.how.considered > 0 ? all.how.considered : -1)),
          lists(workspace.take_lists(all.images * anchors)),
          boxes(workspace.take<float>(4 * all.images * count)),
          scores(workspace.take<float>(all.images * count)),
          usable(workspace.take<float>(all.images * count)),
          starts(workspace.take<int64_t>(all.images + 1)), nms{PFG_GREEDY_NMS,
                                                               {boxes, 4, all.how.pixel, -1,
                                                                all.how.kept > 0 ? all.how.kept : -1,
                                                                all.how.threshold, all.how.eta},
                                                               all.images,
                                                               1,
                                                               count,
                                                               -1,
                                                               nullptr,
                                                               usable,
                                                               0.5F},
          nms_workspace(workspace.take<char>(pfg_nms_workspace_size(&nms)))
    {
    }
};

static __device__ void copy_box(const float *boxes, size_t from, float *out, size_t to)
{
    store(out + 4 * to, load<4>(boxes + 4 * from));
}

/* Segment i of a sorted list has the entries whose keys have i in their upper half. */
static void find_starts(pfg_queue *queue, Lists sorted, int64_t segments, int64_t *starts)
{
    launch_each(queue, segments + 1, [=] __device__(uint32_t i) {
        starts[i] = count_below(sorted.entries, sorted.length, int64_t(i) << 32);
    });
}

} // namespace pfg

using namespace pfg;

size_t pfg_proposals_workspace_size(const pfg_proposals *proposals)
{
    Workspace sizes;
    Candidates(*proposals, sizes);
    return sizes.used;
}

pfg_survivors pfg_propose(pfg_queue *queue, const pfg_proposals *proposals, void *memory)
{
    pfg_proposals all = *proposals;
    Workspace workspace = {memory};
    Candidates best(all, workspace);
    Divisor per_cell(all.how.anchors_per_cell), per_image(best.count);
    Lists lists =
        make_lists(queue, best.lists, all.images, best.anchors, [=] __device__(uint32_t image, uint32_t i) {
            uint32_t cell = i, plane = per_cell.split(cell);
            float score = all.scores[size_t(image) * best.anchors + plane * all.how.cells + cell];
            return Entry{pfk_score_key(score), best.anchors - 1 - i, score};
        });
    lists = sort_lists(queue, lists, best.count);
    launch_each(queue, all.images * best.count, [=] __device__(uint32_t at) {
        uint32_t image = at, i = per_image.split(image);
        const float *info = all.image_info + image * all.info_width;
        float *box = best.boxes + 4 * size_t(at);
        pfk_decode_anchor(&all.how, all.codes + 4 * size_t(image) * best.anchors, info,
                          best.anchors - 1 - lists[image][i].position, box);
        best.scores[at] = lists[image][i].score;
        best.usable[at] = pfk_is_usable_proposal(&all.how, info, box);
    });
    pfg_survivors survivors = pfg_suppress(queue, &best.nms, best.nms_workspace);
    /* An image without survivors gets one box of zeros. */
    launch_each(queue, all.images + 1, [=] __device__(uint32_t image) {
        int64_t start = survivors.starts[image];
        for (uint32_t earlier = 0; earlier < image; earlier++)
            start += survivors.starts[earlier] == survivors.starts[earlier + 1];
        best.starts[image] = start;
    });
    return {survivors.entries, survivors.stride, best.starts};
}

void pfg_write_proposals(pfg_queue *queue, const pfg_proposals *proposals, pfg_survivors survivors,
                         int64_t count, void *memory, float *boxes, float *scores)
{
    Workspace workspace = {memory};
    Candidates best(*proposals, workspace);
    launch_each(queue, count, [=] __device__(uint32_t i) {
        size_t image = segment_of(survivors.starts, best.nms.images, i);
        const Entry *entry = static_cast<Entry *>(survivors.entries) + image * survivors.stride +
                             (i - survivors.starts[image]);
        bool exists = survivors.stride && entry->key != ABSENT;
        size_t from = exists ? image * best.count + entry->position : 0;
        store(boxes + 4 * size_t(i), exists ? load<4>(best.boxes + 4 * from) : Pack<4>{});
        scores[i] = exists ? best.scores[from] : 0;
    });
}

void pfg_collect(pfg_queue *queue, pfg_batch levels, int64_t images, int64_t kept, const float *boxes,
                 const float *scores, void *workspace, float *out, int64_t *out_starts)
{
    uint32_t last = levels.rows - 1;
    Lists best = make_lists(queue, Workspace{workspace}.take_lists(levels.rows), 1, levels.rows,
                            [=] __device__(uint32_t, uint32_t i) {
                                return Entry{pfk_score_key(scores[i]), last - i, 0};
                            });
    best = sort_lists(queue, best, kept);
    Lists by_image = make_lists(queue, best, 1, kept, [=] __device__(uint32_t, uint32_t i) {
        Entry entry = best.entries[i];
        entry.key |= segment_of(levels.starts, levels.images, last - entry.position) % images << 32;
        return entry;
    });
    by_image = sort_lists(queue, by_image, kept);
    launch_each(queue, kept,
                [=] __device__(uint32_t i) { copy_box(boxes, last - by_image.entries[i].position, out, i); });
    find_starts(queue, by_image, images, out_starts);
}

void pfg_distribute(pfg_queue *queue, const pfk_ref_pyramid *settings, pfg_batch batch, const float *boxes,
                    void *workspace, float *out, int32_t *places, int64_t *out_starts)
{
    pfk_ref_pyramid pyramid = *settings;
    Lists lists = make_lists(queue, Workspace{workspace}.take_lists(batch.rows), 1, batch.rows,
                             [=] __device__(uint32_t, uint32_t i) {
                                 int64_t level = pfk_ref_level_of(&pyramid, boxes + 4 * size_t(i)),
                                         image = segment_of(batch.starts, batch.images, i);
                                 return Entry{(level * batch.images + image) << 32, i, 0};
                             });
    lists = sort_lists(queue, lists, batch.rows);
    launch_each(queue, batch.rows, [=] __device__(uint32_t i) {
        copy_box(boxes, lists.entries[i].position, out, i);
        places[lists.entries[i].position] = i;
    });
    find_starts(queue, lists, (pyramid.highest - pyramid.lowest + 1) * batch.images, out_starts);
}
