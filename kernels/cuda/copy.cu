/* Copies between strided views: as wide as alignment allows, and through tiles where they transpose. */
#include "cuda/internal/walk.cuh"

namespace pfg
{

enum { FROM, TO };

template <int BYTES> static void copy_items(pfg_queue *queue, const pfk_view *views)
{
    Walk<2> walk = walk_of<2>(queue, views);
    launch_stores<BYTES == 16 ? 2 : 8>(
        queue, pfk_view_count(&views[TO]), LAMBDA(uint32_t i) {
            Places<2> places = walk[i];
            return PendingStore<Item<BYTES>>{&places.as<Item<BYTES>>(TO), places.as<Item<BYTES>>(FROM)};
        });
}

/* Reads down the columns of a tile and writes along its rows, so that both are contiguous. */
struct Transpose {
    static constexpr int SIDE = 32, THREADS = 256, BLOCKS_AT_ONCE = 1;
    using Tile = uint32_t[SIDE][SIDE + 1]; /* padded against bank conflicts */
    Walk<2> planes;
    Divisor tiles_across, tiles_down;
    uint32_t rows, columns;
    int64_t column_stride, row_stride; /* of the source, and of the result */

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        Tile &tile = *block.shared<Tile>();
        uint32_t index = block.place.x, left = tiles_across.split(index) * SIDE,
                 top = tiles_down.split(index) * SIDE;
        Places<2> plane = planes[index];
        block.each([&](int thread) {
#pragma unroll
            for (int step = 0; step < SIDE; step += THREADS / SIDE) {
                uint32_t row = thread % SIDE, column = step + thread / SIDE;
                if (top + row < rows && left + column < columns)
                    tile[row][column] = reinterpret_cast<uint32_t *>(
                        plane.at[FROM] + (left + column) * column_stride)[top + row];
            }
        });
        block.last([&](int thread) {
#pragma unroll
            for (int step = 0; step < SIDE; step += THREADS / SIDE) {
                uint32_t row = step + thread / SIDE, column = thread % SIDE;
                if (top + row < rows && left + column < columns)
                    reinterpret_cast<uint32_t *>(plane.at[TO] + (top + row) * row_stride)[left + column] =
                        tile[row][column];
            }
        });
    }
};

static bool copy_transposed(pfg_queue *queue, const pfk_view *views)
{
    constexpr int SHORTEST_SIDE = 8;
    int last = views[TO].rank - 1, down = 0;
    while (down < last && views[FROM].strides[down] != 4)
        down++;
    if (views[TO].item_size != 4 || down == last || views[TO].strides[last] != 4 ||
        views[FROM].strides[last] == 0 ||
        std::min(views[TO].dims[down], views[TO].dims[last]) < SHORTEST_SIDE)
        return false;
    pfk_view planes[] = {pfk_view_move_last(views[FROM], down), pfk_view_move_last(views[TO], down)};
    planes[FROM].rank = planes[TO].rank = last - 1;
    uint32_t rows = views[TO].dims[down], columns = views[TO].dims[last];
    Transpose body = {walk_of<2>(queue, planes),
                      Divisor(divide_up(columns, Transpose::SIDE)),
                      Divisor(divide_up(rows, Transpose::SIDE)),
                      rows,
                      columns,
                      views[FROM].strides[last],
                      views[TO].strides[down]};
    uint32_t tiles = pfk_view_count(&planes[TO]) * body.tiles_across.value * body.tiles_down.value;
    launch_blocks(queue, {tiles}, sizeof(Transpose::Tile), body);
    return true;
}

static void fill(pfg_queue *queue, pfk_view number, pfk_view to)
{
    Item<16> pattern = {};
    int64_t repeats = sizeof pattern / to.item_size;
    pfk_ref_copy(number, pfk_view_dense(&pattern, to.dtype, to.item_size, 1, &repeats));
    pfk_view_merge_axes(&to, 1);
    while (to.item_size < 16 && can_widen(to, 2))
        widen(to, 2);
    Walk<1> walk = walk_of<1>(queue, &to);
    int size = to.item_size;
    launch_each(
        queue, pfk_view_count(&to),
        LAMBDA(uint32_t i) { move_item(walk[i].at[0], reinterpret_cast<const char *>(&pattern), size); });
}

} // namespace pfg

void pfg_copy(pfg_queue *queue, pfk_view from, pfk_view to)
{
    using namespace pfg;
    if (!is_countable(queue, pfk_view_count(&to)))
        return;
    if (from.immediate)
        return fill(queue, from, to);
    if (from.dtype != to.dtype)
        return pfg_map(queue, pfk_formula_named("cast"), &from, 1, to);
    pfk_view views[] = {pfk_view_broadcast(from, &to), to};
    pfk_view_merge_axes(views, 2);
    while (views[TO].item_size < 16 && can_widen(views[FROM], 2) && can_widen(views[TO], 2))
        for (pfk_view &view : views)
            widen(view, 2);
    pfk_view_merge_axes(views, 2);
    if (copy_transposed(queue, views))
        return;
    switch (views[TO].item_size) {
    case 1:
        return copy_items<1>(queue, views);
    case 2:
        return copy_items<2>(queue, views);
    case 4:
        return copy_items<4>(queue, views);
    case 8:
        return copy_items<8>(queue, views);
    default:
        return copy_items<16>(queue, views);
    }
}
