/* Reductions along any axes, for every type. A row is what makes one result.
 *
 * A reduction has a Total, and says how to `start` one, make one `of` an element, `join` two, and `finish`.
 */
#include "cuda/internal/collectives.cuh"
#include "cuda/internal/rows.cuh"

#include "common/totals.h"

namespace pfg
{

/* The blocks of a grid's column share a row. If they are several, they leave their totals in `partial`. */
template <int THREADS, class Reduction>
__global__ void __launch_bounds__(ROW_BLOCK_THREADS<THREADS>)
    reduce_kernel(const __grid_constant__ Rows rows, Reduction r, typename Reduction::Total *partial)
{
    using Total = typename Reduction::Total;
    await_earlier_kernels();
    uint32_t row = row_of_thread<THREADS>(), lane = lane_in_row<THREADS>();
    if (row >= rows.count)
        return;
    char *start = rows.start_of(row);
    Total total = r.start();
    for (uint32_t i = blockIdx.y * THREADS + lane; i < rows.length; i += gridDim.y * THREADS)
        total = r.join(total, r.of(rows.at(start, i), i));
    total = all_reduce<THREADS>(total, [&](Total a, Total b) { return r.join(a, b); });
    if (lane == 0 && gridDim.y > 1)
        partial[row * gridDim.y + blockIdx.y] = total;
    else if (lane == 0)
        r.finish(row, total);
}

template <class Reduction>
__global__ void __launch_bounds__(BLOCK_THREADS)
    join_parts_kernel(uint32_t parts, Reduction r, const typename Reduction::Total *partial)
{
    using Total = typename Reduction::Total;
    await_earlier_kernels();
    Total total = r.start();
    for (uint32_t i = threadIdx.x; i < parts; i += BLOCK_THREADS)
        total = r.join(total, partial[blockIdx.x * parts + i]);
    total = all_reduce<BLOCK_THREADS>(total, [&](Total a, Total b) { return r.join(a, b); });
    if (threadIdx.x == 0)
        r.finish(blockIdx.x, total);
}

/* Long rows are split if they are too few to fill the GPU. */
template <class Reduction> static void reduce(pfg_queue *queue, const Rows &rows, const Reduction &r)
{
    constexpr uint32_t SHORTEST_PART = 4096, BLOCKS_PER_MULTIPROCESSOR = 8;
    auto *partial = static_cast<typename Reduction::Total *>(queue->scratch);
    if (rows.suit_single_threads())
        return launch<reduce_kernel<1, Reduction>>(queue, geometry_of_rows<1>(rows.count), rows, r, partial);
    uint32_t blocks = std::min<uint32_t>(BLOCKS_PER_MULTIPROCESSOR * queue->multiprocessors,
                                         partial ? PFG_SCRATCH_SIZE / sizeof *partial : 0);
    uint32_t parts = std::max(1U, std::min(rows.length / SHORTEST_PART, blocks / std::max(1U, rows.count)));
    launch<reduce_kernel<BLOCK_THREADS, Reduction>>(queue, {dim3(rows.count, parts), BLOCK_THREADS}, rows, r,
                                                    partial);
    if (parts > 1)
        launch<join_parts_kernel<Reduction>>(queue, {rows.count, BLOCK_THREADS}, parts, r, partial);
}

/* What every reduction needs. The result is dense. */
struct Ends {
    pfk_dtype dtype, out_type;
    uint32_t length;
    char *out;
    int64_t item_size;

    Ends(const Rows &rows, const pfk_view &result)
        : dtype(rows.dtype), out_type(result.dtype), length(rows.length), out(result.data),
          item_size(result.item_size)
    {
    }

    __device__ void put(uint32_t row, double number) const
    {
        store_real(out + row * item_size, out_type, number);
    }

    __device__ void put(uint32_t row, int64_t number) const
    {
        store_int64(out + row * item_size, out_type, number);
    }
};

// clang-format off
struct Reals : Ends {
    using Total = double;
    pfk_reduction kind;
    bool is_norm = false;
    double order = 0;

    __device__ Total start() const { return real_start(kind); }
    __device__ Total join(Total a, Total b) const { return real_step(kind, a, b); }
    // clang-format on

    __device__ Total of(const char *element, uint32_t) const
    {
        double x = load_real(element, dtype);
        return is_norm ? norm_term(order, x) : x;
    }

    __device__ void finish(uint32_t row, Total total) const
    {
        put(row, is_norm ? norm_root(order, total) : kind == PFK_REDUCE_MEAN ? total / length : total);
    }
};

// clang-format off
struct Integers : Ends {
    using Total = int64_t;
    pfk_reduction kind;

    __device__ Total start() const { return integer_start(kind, dtype); }
    __device__ Total of(const char *element, uint32_t) const { return load_as_int64(element, dtype); }
    __device__ Total join(Total a, Total b) const { return integer_step(kind, dtype, a, b); }
    // clang-format on

    __device__ void finish(uint32_t row, Total total) const
    {
        put(row, kind == PFK_REDUCE_MEAN ? integer_mean(dtype, total, length) : total);
    }
};

/* In one pass, by the pairwise update of Chan, Golub and LeVeque (1979). */
struct Variance : Ends {
    struct Total {
        double count, mean, squares;
    };

    __device__ Total start() const
    {
        return {};
    }

    __device__ Total of(const char *element, uint32_t) const
    {
        double x = load_real(element, dtype);
        return {1, x, x - x}; /* an infinity's deviation is NaN */
    }

    __device__ Total join(Total a, Total b) const
    {
        if (a.count == 0 || b.count == 0)
            return a.count == 0 ? b : a;
        double count = a.count + b.count, gap = b.mean - a.mean, shift = gap * b.count / count;
        return {count, a.mean + shift, a.squares + b.squares + gap * shift * a.count};
    }

    __device__ void finish(uint32_t row, Total total) const
    {
        put(row, total.squares / total.count);
    }
};

/* As on the CPU, a NaN ranks with the infinity that loses. */
struct ArgExtreme : Ends {
    struct Total {
        int64_t rank; /* ordered as the elements are */
        int64_t place;
    };
    bool largest;

    __device__ Total start() const
    {
        return {INT64_MIN, INT64_MAX};
    }

    __device__ Total of(const char *element, uint32_t i) const
    {
        int64_t rank = sort_key(element, dtype);
        if (pfk_is_float(dtype) && rank == INT64_MAX)
            rank = real_sort_key(largest ? -INFINITY : INFINITY);
        return {largest ? rank : ~rank, i};
    }

    __device__ Total join(Total a, Total b) const
    {
        return b.rank > a.rank || (b.rank == a.rank && b.place < a.place) ? b : a;
    }

    __device__ void finish(uint32_t row, Total total) const
    {
        put(row, total.place);
    }
};

} // namespace pfg

using namespace pfg;

void pfg_reduce(pfg_queue *queue, pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out)
{
    if (!pfk_view_count(&out))
        return;
    Rows rows = rows_of(queue, x, reduced_axes);
    if (reduction == PFK_REDUCE_VARIANCE)
        reduce(queue, rows, Variance{{rows, out}});
    else if (pfk_is_float(out.dtype) || reduction == PFK_REDUCE_ANY || reduction == PFK_REDUCE_ALL)
        reduce(queue, rows, Reals{{rows, out}, reduction});
    else
        reduce(queue, rows, Integers{{rows, out}, reduction});
}

void pfg_norm(pfg_queue *queue, double order, pfk_view x, int reduced_axes, pfk_view out)
{
    if (!pfk_view_count(&out))
        return;
    Rows rows = rows_of(queue, x, reduced_axes);
    reduce(queue, rows, Reals{{rows, out}, norm_reduction(order), true, order});
}

void pfg_arg_extreme(pfg_queue *queue, bool largest, pfk_view x, pfk_view out)
{
    if (!pfk_view_count(&x))
        return;
    Rows rows = rows_of(queue, x, 1);
    reduce(queue, rows, ArgExtreme{{rows, out}, largest});
}
