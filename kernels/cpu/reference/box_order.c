/* Musser's introsort and introselect, with a bottom-up heap to fall back on, and a radix sort. */
#include "cpu/reference/box_order.h"

#include "common/boxes.h"

/* Runs no longer than these are finished by insertion. */
enum { SHORT_SORT = 16, SHORT_SELECTION = 3 };

bool pfk_by_score(const pfk_candidate *a, const pfk_candidate *b)
{
    return a->score > b->score || (isnan(b->score) && !isnan(a->score));
}

bool pfk_by_score_then_first(const pfk_candidate *a, const pfk_candidate *b)
{
    if (islessgreater(a->score, b->score))
        return a->score > b->score;
    bool earlier = a->group != b->group ? a->group < b->group : a->box < b->box;
    return earlier ? !pfk_by_score(b, a) : pfk_by_score(a, b);
}

bool pfk_by_score_then_last(const pfk_candidate *a, const pfk_candidate *b)
{
    return a->box > b->box ? !pfk_by_score(b, a) : pfk_by_score(a, b);
}

static void swap(pfk_candidate *a, pfk_candidate *b)
{
    pfk_candidate held = *a;
    *a = *b;
    *b = held;
}

static void insertion_sort(pfk_candidate *list, int64_t count, pfk_order before)
{
    for (int64_t next = 1; next < count; next++)
        for (int64_t i = next; i > 0 && before(&list[i], &list[i - 1]); i--)
            swap(&list[i], &list[i - 1]);
}

/* The root of a heap goes after all its other members. This sinks `top` to a leaf, and then lets it rise. */
static void repair_heap(pfk_candidate *heap, int64_t size, int64_t top, pfk_order before)
{
    int64_t at = top;
    for (int64_t child = 2 * at + 1; child < size; child = 2 * at + 1) {
        child += child + 1 < size && !before(&heap[child + 1], &heap[child]);
        swap(&heap[at], &heap[child]);
        at = child;
    }
    for (; at > top && before(&heap[(at - 1) / 2], &heap[at]); at = (at - 1) / 2)
        swap(&heap[(at - 1) / 2], &heap[at]);
}

static void gather_in_heap(pfk_candidate *list, int64_t count, int64_t wanted, pfk_order before)
{
    for (int64_t parent = wanted / 2 - 1; parent >= 0; parent--)
        repair_heap(list, wanted, parent, before);
    for (int64_t i = wanted; i < count; i++)
        if (before(&list[i], list)) {
            swap(&list[i], list);
            repair_heap(list, wanted, 0, before);
        }
}

void pfk_order_front(pfk_candidate *list, int64_t count, int64_t wanted, pfk_order before)
{
    gather_in_heap(list, count, wanted, before);
    for (int64_t size = wanted - 1; size > 0; size--) {
        swap(&list[size], list);
        repair_heap(list, size, 0, before);
    }
}

static pfk_candidate *median_of(pfk_candidate *a, pfk_candidate *b, pfk_candidate *c, pfk_order before)
{
    if (before(a, b))
        return before(b, c) ? b : before(a, c) ? c : a;
    return before(a, c) ? a : before(b, c) ? c : b;
}

/* Gives where the second part starts. The pivot is a median, so both scans stop within the list. */
static int64_t partition(pfk_candidate *list, int64_t count, pfk_order before)
{
    swap(list, median_of(&list[1], &list[count / 2], &list[count - 1], before));
    for (int64_t low = 1, high = count - 1;; low++, high--) {
        while (before(&list[low], list))
            low++;
        while (before(list, &list[high]))
            high--;
        if (low >= high)
            return low;
        swap(&list[low], &list[high]);
    }
}

static int partitions_allowed(int64_t count)
{
    return count ? 2 * (63 - __builtin_clzll((unsigned long long)count)) : 0;
}

static void introsort(pfk_candidate *list, int64_t count, int partitions, pfk_order before)
{
    if (count <= SHORT_SORT) {
        insertion_sort(list, count, before);
    } else if (partitions == 0) {
        pfk_order_front(list, count, count, before);
    } else {
        int64_t cut = partition(list, count, before);
        introsort(list, cut, partitions - 1, before);
        introsort(list + cut, count - cut, partitions - 1, before);
    }
}

void pfk_order_all(pfk_candidate *list, int64_t count, pfk_order before)
{
    introsort(list, count, partitions_allowed(count), before);
}

void pfk_select_front(pfk_candidate *list, int64_t count, int64_t wanted, pfk_order before)
{
    if (wanted == count)
        return;
    for (int partitions = partitions_allowed(count); count > SHORT_SELECTION; partitions--) {
        if (partitions == 0) {
            gather_in_heap(list, count, wanted + 1, before);
            swap(list, &list[wanted]);
            return;
        }
        int64_t cut = partition(list, count, before);
        if (cut > wanted) {
            count = cut;
        } else {
            list += cut;
            count -= cut;
            wanted -= cut;
        }
    }
    insertion_sort(list, count, before);
}

void pfk_order_stably(pfk_candidate *list, int64_t count, pfk_candidate *scratch)
{
    enum { DIGITS = 4, BITS = 8, BUCKETS = 1 << BITS };
    if (count <= 2 * SHORT_SORT) {
        insertion_sort(list, count, pfk_by_score);
        return;
    }
    uint32_t places[DIGITS][BUCKETS] = {{0}};
    for (int64_t i = 0; i < count; i++)
        for (uint32_t digit = 0, key = pfk_score_key(list[i].score); digit < DIGITS; digit++, key >>= BITS)
            places[digit][key % BUCKETS]++;
    for (int digit = 0; digit < DIGITS; digit++) {
        uint32_t *place = places[digit];
        for (uint32_t bucket = 0, start = 0; bucket < BUCKETS; bucket++) {
            start += place[bucket];
            place[bucket] = start - place[bucket];
        }
        const pfk_candidate *from = digit % 2 ? scratch : list;
        pfk_candidate *to = digit % 2 ? list : scratch;
        for (int64_t i = 0; i < count; i++)
            to[place[(pfk_score_key(from[i].score) >> digit * BITS) % BUCKETS]++] = from[i];
    }
}
