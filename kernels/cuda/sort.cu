/* Merge sort from runs that a bitonic network sorts in shared memory. For top-k, each run keeps only its
 * first k entries. */
#include "cuda/internal/lists.cuh"
#include "cuda/internal/rows.cuh"

namespace pfg
{

constexpr uint32_t FIRST_RUN = 1024;

/* Sorts each run in place. `size` is a power of two, and a thread compares one pair. */
__global__ void __launch_bounds__(FIRST_RUN / 2) sort_runs_kernel(Lists lists, Divisor runs, uint32_t size)
{
    await_earlier_kernels();
    Entry *sorted = reinterpret_cast<Entry *>(shared_memory);
    uint32_t list = blockIdx.x, first = runs.split(list) * size, length = min(size, lists.length - first);
    Entry *run = lists[list] + first;
    for (uint32_t i = threadIdx.x; i < size; i += blockDim.x)
        sorted[i] = i < length ? run[i] : Entry{ABSENT, UINT32_MAX, 0};
    __syncthreads();
    for (uint32_t span = 2; span <= size; span *= 2)
        for (uint32_t gap = span / 2; gap > 0; gap /= 2) {
            uint32_t low = 2 * threadIdx.x - (threadIdx.x & (gap - 1));
            Entry a = sorted[low], b = sorted[low + gap];
            if (low & span ? a < b : b < a) {
                sorted[low] = b;
                sorted[low + gap] = a;
            }
            __syncthreads();
        }
    for (uint32_t i = threadIdx.x; i < length; i += blockDim.x)
        run[i] = sorted[i];
}

/* Each entry finds its place by counting the entries before it in the neighbouring run. */
static void merge_runs(pfg_queue *queue, Lists lists, uint32_t size, uint32_t wanted)
{
    Divisor kept(std::min(size, wanted)), runs(divide_up(lists.length, size));
    launch_each(queue, int64_t(lists.count) * runs.value * kept.value, [=] __device__(uint32_t list) {
        uint32_t i = kept.split(list), run = runs.split(list), other = (run ^ 1) * size;
        if (run * size + i >= lists.length)
            return;
        const Entry own = lists[list][run * size + i], *rivals = lists[list] + other;
        uint32_t rival_count = other < lists.length ? min(kept.value, lists.length - other) : 0;
        uint32_t place = i + partition_point(rival_count, [&](uint32_t j) {
                             return run % 2 ? !(own < rivals[j]) : rivals[j] < own;
                         });
        if (place < wanted)
            lists.spare[size_t(list) * lists.length + run / 2 * 2 * size + place] = own;
    });
}

Lists sort_lists(pfg_queue *queue, Lists lists, int64_t wanted)
{
    if (lists.length < 2 || !lists.count || !wanted)
        return lists;
    uint32_t size = 2;
    while (size < std::min(lists.length, FIRST_RUN))
        size *= 2;
    Divisor runs(divide_up(lists.length, size));
    launch<sort_runs_kernel>(queue, {lists.count * runs.value, int(size / 2), size * sizeof(Entry)}, lists,
                             runs, size);
    for (; size < lists.length; size *= 2) {
        merge_runs(queue, lists, size, wanted);
        std::swap(lists.entries, lists.spare);
    }
    return lists;
}

} // namespace pfg

using namespace pfg;

size_t pfg_sort_workspace_size(int64_t count)
{
    Workspace sizes;
    sizes.take_lists(count);
    return sizes.used;
}

void pfg_sort(pfg_queue *queue, bool descending, int64_t wanted, pfk_view x, pfk_view values,
              pfk_view indices, void *workspace)
{
    if (!pfk_view_count(&values) || !is_countable(queue, pfk_view_count(&x)))
        return;
    Rows rows = rows_of(queue, x, 1);
    Lists lists = make_lists(queue, Workspace{workspace}.take_lists(pfk_view_count(&x)), rows.count,
                             rows.length, [=] __device__(uint32_t row, uint32_t i) {
                                 int64_t key = sort_key(rows.at(rows.start_of(row), i), rows.dtype);
                                 return Entry{descending ? ~key : key, i, 0};
                             });
    lists = sort_lists(queue, lists, wanted);
    pfk_view results[] = {values, indices};
    Walk<2> walk = walk_of<2>(results);
    Divisor kept(values.dims[values.rank - 1]);
    int item_size = x.item_size;
    pfk_dtype index_type = indices.dtype;
    launch_each(queue, pfk_view_count(&values), [=] __device__(uint32_t at) {
        uint32_t row = at, i = kept.split(row), position = lists[row][wanted - kept.value + i].position;
        Places<2> places = walk[at];
        move_item(places.at[0], rows.at(rows.start_of(row), position), item_size);
        store_int64(places.at[1], index_type, position);
    });
}
