/* Merges axes and turns flat indices into offsets. */
#include "cpu/tuned/internal/walk.h"

void pfk_walk_extend(pfk_walk *walk, pfk_axis axis)
{
    if (axis.size == 1)
        return;
    if (walk->rank > 0) {
        pfk_axis *last = &walk->axes[walk->rank - 1];
        if (axis.stride.a == last->size * last->stride.a && axis.stride.b == last->size * last->stride.b) {
            last->size *= axis.size;
            return;
        }
    }
    walk->axes[walk->rank++] = axis;
}

pfk_axis pfk_walk_take(pfk_walk *walk, size_t index)
{
    if (index >= walk->rank)
        return (pfk_axis){.size = 1};
    pfk_axis taken = walk->axes[index];
    walk->rank--;
    for (size_t i = index; i < walk->rank; i++)
        walk->axes[i] = walk->axes[i + 1];
    return taken;
}

pfk_walk pfk_walk_broadcast(const pfk_broadcast *shapes)
{
    pfk_walk walk = {0};
    pfk_offsets dense = {1, 1};
    for (size_t i = shapes->rank; i-- > 0;) {
        size_t a = shapes->a[i], b = shapes->b[i];
        pfk_walk_extend(&walk, (pfk_axis){a == 1 ? b : a, {a == 1 ? 0 : dense.a, b == 1 ? 0 : dense.b}});
        dense.a *= a;
        dense.b *= b;
    }
    return walk;
}

size_t pfk_walk_count(const pfk_walk *walk)
{
    size_t count = 1;
    for (size_t i = 0; i < walk->rank; i++)
        count *= walk->axes[i].size;
    return count;
}

pfk_offsets pfk_walk_offsets(const pfk_walk *walk, size_t index)
{
    pfk_offsets at = {0, 0};
    for (size_t i = 0; i < walk->rank; i++) {
        const pfk_axis *axis = &walk->axes[i];
        at.a += index % axis->size * axis->stride.a;
        at.b += index % axis->size * axis->stride.b;
        index /= axis->size;
    }
    return at;
}
