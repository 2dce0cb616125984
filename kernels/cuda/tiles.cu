/* The shapes of tile, and which of them are worth timing for a GEMM. */
#include "cuda/internal/tile.cuh"

namespace pfg
{

struct Shape {
    int rows, columns, step;
    double efficiency; /* a rough share of the peak */
    size_t shared_bytes;
    void (*launch)(pfg_queue *queue, dim3 grid, const TileProblem &problem);
};

template <class T> static void launch_tiles(pfg_queue *queue, dim3 grid, const TileProblem &problem)
{
    launch<tile_kernel<T>>(queue, {grid, T::THREADS, T::SHARED_BYTES}, T{problem});
}

template <int ROWS, int COLUMNS, int OWN_ROWS, int OWN_COLUMNS, int SLICES, int STEP, int AT_ONCE>
static constexpr Shape shape(double efficiency)
{
    using T = Tile<ROWS, COLUMNS, OWN_ROWS, OWN_COLUMNS, SLICES, STEP, AT_ONCE>;
    return {ROWS, COLUMNS, STEP, efficiency, T::SHARED_BYTES, launch_tiles<T>};
}

static const Shape SHAPES[] = {
    shape<128, 128, 8, 8, 1, 16, 1>(0.7), shape<128, 64, 8, 8, 2, 32, 1>(0.7),
    shape<64, 64, 8, 4, 2, 32, 2>(0.6),   shape<64, 32, 4, 4, 2, 32, 2>(0.5),
    shape<32, 32, 4, 4, 4, 64, 2>(0.45),  shape<128, 32, 4, 4, 1, 16, 3>(0.5),
    shape<128, 16, 4, 4, 1, 16, 4>(0.4),  shape<16, 32, 4, 4, 8, 64, 2>(0.3),
    shape<32, 64, 4, 4, 2, 32, 2>(0.5),   shape<64, 64, 4, 4, 1, 16, 3>(0.5),
};

static int64_t tile_count(const Gemm &gemm, const Shape &tile)
{
    return divide_up(gemm.rows, tile.rows) * divide_up(gemm.columns, tile.columns);
}

static int64_t steps_per_split(const Gemm &gemm, const pfg_method &method)
{
    return divide_up(divide_up(gemm.depth, SHAPES[method.variant].step), method.splits);
}

bool plan_tiling(const pfg_queue *queue, const Gemm &gemm, pfg_method *method)
{
    constexpr int MOST_SPLITS = 64;
    size_t most_shared_bytes = (queue->capability >= 80 ? 99 : 64) << 10;
    if (!gemm.exists || size_t(method->variant) >= std::size(SHAPES) || method->splits > MOST_SPLITS)
        return false;
    int64_t sums = method->splits * gemm.rows * gemm.columns;
    method->workspace_size = method->splits > 1 ? sums * sizeof(float) : 0;
    return sums <= INT32_MAX && SHAPES[method->variant].shared_bytes <= most_shared_bytes;
}

/* In cycles. It only has to put the fastest among the first few. */
static double guessed_cost(const pfg_queue *queue, const Gemm &gemm, const pfg_method &method)
{
    constexpr double FMAS_PER_CYCLE = 128, CYCLES_PER_STEP = 150, CYCLES_PER_TILE = 500,
                     CYCLES_PER_LAUNCH = 2500, SUMS_PER_CYCLE = 3;
    const Shape &tile = SHAPES[method.variant];
    double waves = divide_up(tile_count(gemm, tile) * method.splits, queue->multiprocessors);
    double step = CYCLES_PER_STEP + tile.rows * tile.columns * tile.step / (FMAS_PER_CYCLE * tile.efficiency);
    double summing = CYCLES_PER_LAUNCH +
                     method.splits * gemm.rows * gemm.columns / (SUMS_PER_CYCLE * queue->multiprocessors);
    return waves * (CYCLES_PER_TILE + step * steps_per_split(gemm, method)) +
           (method.splits > 1 ? summing : 0);
}

size_t list_tilings(const pfg_queue *queue, const Gemm &gemm, pfg_method *methods)
{
    constexpr int SPLITS[] = {1, 2, 3, 4, 5, 6, 8, 9, 11, 12, 16, 18, 24, 32};
    constexpr size_t WORTH_TIMING = 24;
    pfg_method all[std::size(SHAPES) * std::size(SPLITS)];
    size_t count = 0;
    for (int variant = 0; variant < int(std::size(SHAPES)); variant++)
        for (int splits : SPLITS) {
            pfg_method method = {PFG_TILES, variant, splits};
            bool each_has_work =
                (splits - 1) * steps_per_split(gemm, method) * SHAPES[variant].step < gemm.depth;
            bool fills_few_waves =
                splits == 1 || tile_count(gemm, SHAPES[variant]) * splits <= 4 * queue->multiprocessors;
            if (each_has_work && fills_few_waves && plan_tiling(queue, gemm, &method))
                all[count++] = method;
        }
    pfg_method *end = std::partial_sort_copy(
        all, all + count, methods, methods + WORTH_TIMING, [&](const pfg_method &a, const pfg_method &b) {
            return guessed_cost(queue, gemm, a) < guessed_cost(queue, gemm, b);
        });
    return end - methods;
}

void multiply_by_tiles(pfg_queue *queue, const pfg_conv &conv, const pfg_method &method,
                       const pfg_buffers &buffers)
{
    const Shape &tile = SHAPES[method.variant];
    Gemm gemm = gemm_of(conv);
    pfk_slide down = conv.window.axes[1], across = conv.window.axes[2];
    if (conv.transposed) {
        down = {down.in, down.in, 1, 1, 1, 0};
        across = {across.in, across.in, 1, 1, 1, 0};
    }
    Finish finish = finish_of(conv, buffers), partial = {};
    partial.out = static_cast<float *>(buffers.workspace);
    partial.columns = gemm.columns;
    partial.channels = Divisor(gemm.columns);
    TileProblem problem = {uint32_t(gemm.rows),
                           uint32_t(gemm.columns),
                           uint32_t(gemm.depth),
                           uint32_t(steps_per_split(gemm, method) * tile.step),
                           Divisor(divide_up(gemm.columns, tile.columns)),
                           Divisor(across.out),
                           Divisor(down.out),
                           Divisor(conv.window.inputs),
                           Divisor(across.kernel),
                           int(down.in),
                           int(across.in),
                           {int(down.stride), int(across.stride)},
                           {int(down.dilation), int(across.dilation)},
                           {int(down.before), int(across.before)},
                           buffers.x,
                           buffers.weights,
                           method.splits > 1 ? partial : finish};
    tile.launch(queue, {uint32_t(tile_count(gemm, tile)), uint32_t(method.splits)}, problem);
    if (method.splits > 1)
        finish_sums(queue, finish, gemm.rows, method.splits, partial.out);
}

} // namespace pfg
