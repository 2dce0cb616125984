/* Lists of entries that are sorted by key, for sorting, top-k and the ops that choose among boxes. */
#ifndef PFG_LISTS_CUH
#define PFG_LISTS_CUH

#include "cuda/internal/walk.cuh"

namespace pfg
{

constexpr int64_t ABSENT = INT64_MAX; /* the key of an entry that only fills its list */

struct alignas(16) Entry {
    int64_t key;
    uint32_t position; /* which orders equal keys */
    float score;

    __device__ bool operator<(const Entry &other) const
    {
        return key != other.key ? key < other.key : position < other.position;
    }
};

/* `spare` has room for as many entries as `entries`, and each step moves them from the one to the other. */
struct Lists {
    Entry *entries, *spare;
    uint32_t count, length;

    __device__ Entry *operator[](uint32_t list) const
    {
        return entries + size_t(list) * length;
    }
};

/* Hands out a workspace in aligned pieces. Without memory, it only adds up their sizes. */
struct Workspace {
    void *memory = nullptr;
    size_t used = 0;

    template <class T> T *take(int64_t count)
    {
        T *piece = memory ? reinterpret_cast<T *>(static_cast<char *>(memory) + used) : nullptr;
        used += divide_up(count * sizeof(T), 256) * 256;
        return piece;
    }

    Lists take_lists(int64_t entries)
    {
        return {take<Entry>(entries), take<Entry>(entries), 0, 0};
    }
};

/* Makes entry i of each list from f(list, i), which may read `old`. */
template <class F> Lists make_lists(pfg_queue *queue, Lists old, int64_t count, int64_t length, F f)
{
    Divisor per_list(length);
    launch_each(queue, count * length, [=] __device__(uint32_t at) {
        uint32_t list = at, i = per_list.split(list);
        old.spare[at] = f(list, i);
    });
    return {old.spare, old.entries, uint32_t(count), uint32_t(length)};
}

/* sort.cu. Only the first `wanted` entries of each list are valid afterwards. */
Lists sort_lists(pfg_queue *queue, Lists lists, int64_t wanted);

/* How many of the first `count` numbers satisfy `holds`, which is true of all those before some point. */
template <class F> __device__ uint32_t partition_point(uint32_t count, F holds)
{
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = (low + count) / 2;
        if (holds(middle))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

__device__ inline uint32_t count_below(const Entry *sorted, uint32_t count, int64_t key)
{
    return partition_point(count, [&](uint32_t i) { return sorted[i].key < key; });
}

/* `starts` has each segment's first row, and then the number of rows. */
__device__ inline uint32_t segment_of(const int64_t *starts, uint32_t segments, int64_t row)
{
    return partition_point(segments, [&](uint32_t i) { return starts[i + 1] <= row; });
}

} // namespace pfg
#endif
