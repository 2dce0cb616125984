/* Non-maximum suppression. Each class of each image is sorted, and then suppressed by one thread block. */
#include "cuda/boxes.h"

#include "cuda/internal/collectives.cuh"
#include "cuda/internal/lists.cuh"

namespace pfg
{

struct Box {
    float sides[4];
};

struct Nms : pfg_nms {
    __device__ int64_t box_number(uint32_t image, uint32_t label, uint32_t row) const
    {
        return starts ? (starts[image] + row) * classes + label : image * longest + row;
    }

    /* A list is one class of one image. */
    __device__ Entry candidate(uint32_t list, uint32_t row) const
    {
        uint32_t image = list / uint32_t(classes), label = list % uint32_t(classes);
        if (label == background || (starts && row >= starts[image + 1] - starts[image]))
            return {ABSENT, row, 0};
        float score = !scores ? 0 : scores[starts ? box_number(image, label, row) : list * longest + row];
        return {takes_all || score > score_threshold ? pfk_score_key(score) : ABSENT, row, score};
    }

    __device__ Box box_of(uint32_t list, Entry entry) const
    {
        const float *at =
            rule.boxes + 4 * box_number(list / uint32_t(classes), list % uint32_t(classes), entry.position);
        Box box = {{at[0], at[1], at[2], at[3]}};
        if (kind == PFG_ONNX_NMS)
            pfk_box_order_corners(at, box.sides);
        return box;
    }

    __device__ float overlap(const Box &box, const Box &better) const
    {
        return kind == PFG_ORDERED_NMS ? fmaxf(pfk_box_similarity(better.sides, box.sides, 0, 0), -INFINITY)
                                       : pfk_box_overlap(box.sides, better.sides, rule.pixel);
    }

    /* Its position then tells its class too. */
    __device__ Entry survivor(uint32_t list, Entry entry, float score) const
    {
        return {pfk_score_key(score), uint32_t(list % uint32_t(classes) * longest + entry.position), score};
    }
};

/* Each candidate keeps its worst overlap with a survivor, since the threshold may fall. Only the thread that
 * owns a candidate touches that. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    greedy_nms_kernel(const __grid_constant__ Nms nms, Lists sorted, uint32_t considered, uint32_t capacity,
                      float *overlaps)
{
    await_earlier_kernels();
    const Entry *list = sorted[blockIdx.x];
    Entry *survivors = sorted.spare + size_t(blockIdx.x) * capacity;
    float *worst = overlaps + size_t(blockIdx.x) * considered, threshold = nms.rule.threshold;
    uint32_t count = count_below(list, considered, ABSENT), kept = 0;
    for (uint32_t i = threadIdx.x; i < count; i += BLOCK_THREADS)
        worst[i] = -INFINITY;
    for (uint32_t best = 0; best < count && kept < capacity; kept++) {
        if (threadIdx.x == 0)
            survivors[kept] = nms.survivor(blockIdx.x, list[best], list[best].score);
        if (nms.rule.eta < 1 && threshold > 0.5F)
            threshold *= nms.rule.eta;
        Box better = nms.box_of(blockIdx.x, list[best]);
        uint32_t next = count;
        for (uint32_t i = threadIdx.x; i < count; i += BLOCK_THREADS) {
            if (i <= best || !(worst[i] <= threshold))
                continue;
            float overlap = nms.overlap(nms.box_of(blockIdx.x, list[i]), better);
            worst[i] = overlap <= worst[i] ? worst[i] : overlap;
            next = worst[i] <= threshold ? min(next, i) : next;
        }
        best = all_reduce<BLOCK_THREADS>(next, [](uint32_t a, uint32_t b) { return min(a, b); });
    }
    for (uint32_t i = kept + threadIdx.x; i < capacity; i += BLOCK_THREADS)
        survivors[i] = {ABSENT, 0, 0};
}

__global__ void __launch_bounds__(BLOCK_THREADS)
    matrix_nms_kernel(const __grid_constant__ Nms nms, Lists sorted, uint32_t considered, float *overlaps)
{
    await_earlier_kernels();
    const Entry *list = sorted[blockIdx.x];
    Entry *survivors = sorted.spare + size_t(blockIdx.x) * considered;
    float *worst = overlaps + size_t(blockIdx.x) * considered;
    uint32_t count = count_below(list, considered, ABSENT);
    auto overlap = [&](uint32_t i, uint32_t rival) {
        return nms.overlap(nms.box_of(blockIdx.x, list[i]), nms.box_of(blockIdx.x, list[rival]));
    };
    for (uint32_t i = threadIdx.x; i < count; i += BLOCK_THREADS) {
        float largest = 0;
        for (uint32_t rival = 0; rival < i; rival++)
            largest = fmaxf(largest, overlap(i, rival));
        worst[i] = largest;
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < considered; i += BLOCK_THREADS) {
        float decay = 1;
        for (uint32_t rival = 0; i < count && rival < i; rival++)
            decay = fminf(decay, pfk_nms_decay(&nms.rule, overlap(i, rival), worst[rival]));
        float score = list[i].score * decay;
        survivors[i] = i < count && score > nms.rule.least_score ? nms.survivor(blockIdx.x, list[i], score)
                                                                 : Entry{ABSENT, 0, 0};
    }
}

struct NmsMemory {
    Lists lists;
    float *overlaps;
    int64_t *starts;

    NmsMemory(const pfg_nms &nms, Workspace &workspace)
        : lists(workspace.take_lists(nms.images * nms.classes * nms.longest)),
          overlaps(workspace.take<float>(nms.images * nms.classes * nms.longest)),
          starts(workspace.take<int64_t>(nms.images + 1))
    {
    }
};

/* Gives a list for each image, of its classes' survivors. */
static Lists suppress_classes(pfg_queue *queue, const Nms &nms, const NmsMemory &memory)
{
    uint32_t considered = pfk_at_most(nms.longest, nms.rule.considered),
             capacity = nms.kind == PFG_MATRIX_NMS ? considered : pfk_at_most(considered, nms.rule.kept);
    Lists lists =
        make_lists(queue, memory.lists, nms.images * nms.classes, nms.longest,
                   [=] __device__(uint32_t list, uint32_t row) { return nms.candidate(list, row); });
    lists = sort_lists(queue, lists, considered);
    if (lists.count && capacity && nms.kind == PFG_MATRIX_NMS)
        launch<matrix_nms_kernel>(queue, {lists.count, BLOCK_THREADS}, nms, lists, considered,
                                  memory.overlaps);
    else if (lists.count && capacity)
        launch<greedy_nms_kernel>(queue, {lists.count, BLOCK_THREADS}, nms, lists, considered, capacity,
                                  memory.overlaps);
    return {lists.spare, lists.entries, uint32_t(nms.images), uint32_t(nms.classes * capacity)};
}

/* Within a class, the order is that of the scores, or of the boxes where each class has its own. */
static Lists sort_by_class(pfg_queue *queue, const Nms &nms, Lists best, int64_t kept)
{
    uint32_t longest = nms.longest;
    bool by_box = nms.starts;
    Lists lists = make_lists(queue, best, best.count, kept, [=] __device__(uint32_t image, uint32_t i) {
        Entry entry = best[image][i];
        if (entry.key != ABSENT)
            entry.key = int64_t(entry.position / longest) << 32 | (by_box ? 0 : entry.key);
        return entry;
    });
    return sort_lists(queue, lists, kept);
}

} // namespace pfg

using namespace pfg;

size_t pfg_nms_workspace_size(const pfg_nms *nms)
{
    Workspace sizes;
    NmsMemory(*nms, sizes);
    return sizes.used;
}

pfg_survivors pfg_suppress(pfg_queue *queue, const pfg_nms *settings, void *memory)
{
    Nms nms = {*settings};
    Workspace workspace = {memory};
    NmsMemory parts(nms, workspace);
    Lists lists = suppress_classes(queue, nms, parts);
    uint32_t kept = pfk_at_most(lists.length, nms.kind == PFG_ONNX_NMS ? -1 : nms.rule.kept);
    if (kept < lists.length || nms.kind == PFG_MATRIX_NMS)
        lists = sort_lists(queue, lists, kept);
    if (nms.kind != PFG_MATRIX_NMS && (nms.classes > 1 || nms.starts))
        lists = sort_by_class(queue, nms, lists, kept);
    int64_t *starts = parts.starts;
    launch_each(queue, nms.images + 1, [=] __device__(uint32_t image) {
        int64_t start = 0;
        for (uint32_t earlier = 0; earlier < image; earlier++)
            start += count_below(lists[earlier], kept, ABSENT);
        starts[image] = start;
    });
    return {lists.entries, lists.length, starts};
}

void pfg_write_detections(pfg_queue *queue, const pfg_nms *settings, pfg_survivors survivors, int64_t count,
                          pfg_detections out)
{
    Nms nms = {*settings};
    Divisor longest(nms.longest);
    launch_each(queue, count, [=] __device__(uint32_t at) {
        size_t i = at;
        uint32_t image = segment_of(survivors.starts, nms.images, i);
        Entry entry =
            static_cast<Entry *>(survivors.entries)[image * survivors.stride + i - survivors.starts[image]];
        uint32_t label = entry.position, row = longest.split(label);
        int64_t box = nms.box_number(image, label, row);
        if (out.rows) {
            out.rows[6 * i] = label, out.rows[6 * i + 1] = entry.score;
            for (int side = 0; side < 4; side++)
                out.rows[6 * i + 2 + side] = nms.rule.boxes[4 * box + side];
        }
        if (out.boxes)
            out.boxes[i] = box;
        if (out.triples)
            out.triples[3 * i] = image, out.triples[3 * i + 1] = label, out.triples[3 * i + 2] = row;
        if (out.positions)
            out.positions[i] = row;
    });
}
