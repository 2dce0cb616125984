/* Copies between strided views: as wide as alignment allows, and through tiles where they transpose. */
#include "cuda/internal/walk.cuh"

namespace pfg
{

enum { FROM, TO };

template <int BYTES> static void copy_items(pfg_queue *queue, const pfk_view *views)
{
    Walk<2> walk = walk_of<2>(views);
    launch_stores<BYTES == 16 ? 2 : 8>(queue, pfk_view_count(&views[TO]), [=] __device__(uint32_t i) {
        Places<2> places = walk[i];
        return PendingStore<Item<BYTES>>{&places.as<Item<BYTES>>(TO), places.as<Item<BYTES>>(FROM)};
    });
}

constexpr int TILE_SIDE = 32;

struct Transposition {
    Walk<2> planes;
    Divisor tiles_across, tiles_down;
    uint32_t rows, columns;
    int64_t column_stride, row_stride; /* of the source, and of the result */
};

/* Reads down the columns of a tile and writes along its rows, so that both are contiguous. */
__global__ void __launch_bounds__(BLOCK_THREADS) transpose_kernel(const __grid_constant__ Transposition t)
{
    __shared__ uint32_t tile[TILE_SIDE][TILE_SIDE + 1]; /* padded against bank conflicts */
    await_earlier_kernels();
    uint32_t index = blockIdx.x, left = t.tiles_across.split(index) * TILE_SIDE,
             top = t.tiles_down.split(index) * TILE_SIDE;
    Places<2> plane = t.planes[index];
#pragma unroll
    for (int step = 0; step < TILE_SIDE; step += BLOCK_THREADS / TILE_SIDE) {
        uint32_t row = threadIdx.x % TILE_SIDE, column = step + threadIdx.x / TILE_SIDE;
        if (top + row < t.rows && left + column < t.columns)
            tile[row][column] =
                reinterpret_cast<uint32_t *>(plane.at[FROM] + (left + column) * t.column_stride)[top + row];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < TILE_SIDE; step += BLOCK_THREADS / TILE_SIDE) {
        uint32_t row = step + threadIdx.x / TILE_SIDE, column = threadIdx.x % TILE_SIDE;
        if (top + row < t.rows && left + column < t.columns)
            reinterpret_cast<uint32_t *>(plane.at[TO] + (top + row) * t.row_stride)[left + column] =
                tile[row][column];
    }
}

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
    Transposition t = {walk_of<2>(planes),
                       Divisor(divide_up(columns, TILE_SIDE)),
                       Divisor(divide_up(rows, TILE_SIDE)),
                       rows,
                       columns,
                       views[FROM].strides[last],
                       views[TO].strides[down]};
    uint32_t tiles = pfk_view_count(&planes[TO]) * t.tiles_across.value * t.tiles_down.value;
    launch<transpose_kernel>(queue, {tiles, BLOCK_THREADS}, t);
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
    Walk<1> walk = walk_of<1>(&to);
    int size = to.item_size;
    launch_each(queue, pfk_view_count(&to), [=] __device__(uint32_t i) {
        move_item(walk[i].at[0], reinterpret_cast<const char *>(&pattern), size);
    });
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
