/* Introsort and introselect: quicksort on a median of three, which a heap takes over if it goes too deep. */
#include "cpu/reference/sort.h"

#include "common/element.h"

typedef pfk_sort_entry entry;

int64_t pfk_sort_key(pfk_row row, int64_t i)
{
    return sort_key(row.at + i * row.step, row.dtype);
}

void pfk_sort_entries_of(pfk_row row, bool descending, entry *entries)
{
    for (int64_t i = 0; i < row.length; i++)
        entries[i] = (entry){descending ? ~pfk_sort_key(row, i) : pfk_sort_key(row, i), i};
}

static void swap(entry *a, entry *b)
{
    entry old = *a;
    *a = *b;
    *b = old;
}

/* The largest key is on top. The hole sinks all the way, and the new entry then rises from there. */
static void fill_hole_in_heap(entry *heap, int64_t count, int64_t top, entry added)
{
    int64_t hole = top;
    for (int64_t child; (child = 2 * hole + 1) < count; hole = child) {
        child += child + 1 < count && heap[child + 1].key >= heap[child].key;
        heap[hole] = heap[child];
    }
    for (; hole > top && heap[(hole - 1) / 2].key < added.key; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = added;
}

static void swap_with_top_of_heap(entry *heap, int64_t count, entry *outside)
{
    entry added = *outside;
    *outside = heap[0];
    fill_hole_in_heap(heap, count, 0, added);
}

static void heap_smallest(entry *entries, int64_t count, int64_t wanted)
{
    for (int64_t parent = wanted / 2; parent--;)
        fill_hole_in_heap(entries, wanted, parent, entries[parent]);
    for (int64_t i = wanted; i < count; i++)
        if (entries[i].key < entries[0].key)
            swap_with_top_of_heap(entries, wanted, &entries[i]);
}

void pfk_sort_smallest(entry *entries, int64_t count, int64_t wanted)
{
    heap_smallest(entries, wanted ? count : 0, wanted);
    while (--wanted > 0)
        swap_with_top_of_heap(entries, wanted, &entries[wanted]);
}

static void sort_by_insertion(entry *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        entry added = entries[i];
        int64_t hole = i;
        for (; hole && added.key < entries[hole - 1].key; hole--)
            entries[hole] = entries[hole - 1];
        entries[hole] = added;
    }
}

static entry *median(entry *a, entry *b, entry *c)
{
    if (a->key < b->key)
        return b->key < c->key ? b : a->key < c->key ? c : a;
    return a->key < c->key ? a : b->key < c->key ? c : b;
}

/* Returns where the larger keys start. The other two candidates for the pivot stop both scans in time. */
static int64_t partition(entry *entries, int64_t count)
{
    swap(entries, median(&entries[1], &entries[count / 2], &entries[count - 1]));
    int64_t pivot = entries[0].key;
    for (int64_t low = 1, high = count - 1;; swap(&entries[low++], &entries[high--])) {
        while (entries[low].key < pivot)
            low++;
        while (entries[high].key > pivot)
            high--;
        if (low >= high)
            return low;
    }
}

static int depth_limit(int64_t count)
{
    return 2 * (63 - __builtin_clzll((uint64_t)count | 1));
}

static void sort_to_depth(entry *entries, int64_t count, int depth)
{
    enum { SHORT = 16 };
    while (count > SHORT && depth--) {
        int64_t cut = partition(entries, count);
        sort_to_depth(entries + cut, count - cut, depth);
        count = cut;
    }
    if (count > SHORT)
        pfk_sort_smallest(entries, count, count);
    else
        sort_by_insertion(entries, count);
}

void pfk_sort(entry *entries, int64_t count)
{
    sort_to_depth(entries, count, depth_limit(count));
}

void pfk_sort_around(entry *entries, int64_t count, int64_t place)
{
    enum { SHORT = 3 };
    for (int depth = depth_limit(count); count > SHORT && depth; depth--) {
        int64_t cut = partition(entries, count), passed = cut <= place ? cut : 0;
        count = cut <= place ? count - cut : cut;
        entries += passed;
        place -= passed;
    }
    if (count > SHORT) {
        heap_smallest(entries, count, place + 1);
        swap(entries, &entries[place]);
    } else {
        sort_by_insertion(entries, count);
    }
}

/* Sorts each run of equal keys again, by position. */
void pfk_sort_stably(entry *entries, int64_t count)
{
    pfk_sort(entries, count);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        int64_t key = entries[first].key;
        for (; end < count && entries[end].key == key; end++)
            entries[end].key = entries[end].position;
        pfk_sort(entries + first, end - first);
        for (int64_t i = first; i < end; i++)
            entries[i].key = key;
    }
}
