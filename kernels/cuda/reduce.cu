/* Reductions, running totals and softmax along any axes, for every type. A row is what makes one result. */
#include "cuda/internal/collectives.cuh"
#include "cuda/internal/operand.cuh"

#include "common/totals.h"

namespace pfg
{

struct Rows {
    Walk<1> starts, along;
    uint32_t length;
    int64_t count;
    pfk_dtype dtype;

    BODY char *at(char *start, uint32_t i) const
    {
        return start + (along[i].at[0] - along.start.at[0]);
    }

    /* Joins f(element, i) over a row. */
    template <class ThreadBlock, class T, class F, class Join>
    BODY T fold(ThreadBlock block, T start, F f, Join join) const
    {
        char *row = starts[block.place.x].at[0];
        auto own_share = [&](int thread) {
            T total = start;
            for (uint32_t i = thread; i < length; i += ThreadBlock::SIZE)
                total = join(total, f(at(row, i), i));
            return total;
        };
        return combine(block, own_share, join);
    }

    template <class ThreadBlock, class F>
    BODY double fold_reals(ThreadBlock block, pfk_reduction reduction, F f) const
    {
        return fold(
            block, real_start(reduction),
            [&](const char *element, uint32_t) { return f(load_real(element, dtype)); },
            [=](double a, double b) { return real_step(reduction, a, b); });
    }
};

static Rows rows_of(pfg_queue *queue, pfk_view x, int axes)
{
    pfk_view starts = x, along = x;
    starts.rank -= axes;
    along.rank = axes;
    std::copy_n(x.dims + starts.rank, axes, along.dims);
    std::copy_n(x.strides + starts.rank, axes, along.strides);
    is_countable(queue, pfk_view_count(&along));
    Rows rows = {{}, {}, uint32_t(pfk_view_count(&along)), pfk_view_count(&starts), x.dtype};
    pfk_view_merge_axes(&starts, 1);
    pfk_view_merge_axes(&along, 1);
    rows.starts = walk_of<1>(queue, &starts);
    rows.along = walk_of<1>(queue, &along);
    return rows;
}

/* Neighbouring threads should read neighbouring elements, so rows that are many and interleaved get one each.
 */
template <class Body> static void launch_to_suit(pfg_queue *queue, const Body &body)
{
    constexpr int SHORT_ROW = 16, MANY_ROWS = 8192, THREADS = 256;
    const Rows &rows = body.rows;
    bool interleaved = std::abs(rows.starts.axes[rows.starts.rank - 1].strides[0]) <
                       std::abs(rows.along.axes[rows.along.rank - 1].strides[0]);
    if (rows.length <= SHORT_ROW || (interleaved && rows.count >= MANY_ROWS))
        launch_rows<1>(queue, rows.count, body);
    else
        launch_rows<THREADS>(queue, rows.count, body);
}

/* A dense result with an element for each row. */
struct Results {
    char *data;
    int64_t item_size;
    pfk_dtype dtype;

    static Results of(pfg_queue *queue, const pfk_view &out)
    {
        expect_on_gpu(queue, {out.data});
        return {out.data, out.item_size, out.dtype};
    }

    template <class ThreadBlock, class T> BODY void put(ThreadBlock block, T number) const
    {
        block.last([&](int thread) {
            if (thread == 0 && std::is_floating_point_v<T>)
                store_real(data + block.place.x * item_size, dtype, double(number));
            else if (thread == 0)
                store_int64(data + block.place.x * item_size, dtype, int64_t(number));
        });
    }
};

struct ReduceReals {
    Rows rows;
    Results out;
    pfk_reduction reduction;

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        double total = rows.fold_reals(block, reduction, [](double x) { return x; }),
               mean = total / rows.length;
        if (reduction == PFK_REDUCE_VARIANCE)
            mean = rows.fold_reals(block, PFK_REDUCE_SUM, [=](double x) { return (x - mean) * (x - mean); }) /
                   rows.length;
        out.put(block, reduction == PFK_REDUCE_MEAN || reduction == PFK_REDUCE_VARIANCE ? mean : total);
    }
};

struct ReduceIntegers {
    Rows rows;
    Results out;
    pfk_reduction reduction;

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        int64_t total = rows.fold(
            block, integer_start(reduction, rows.dtype),
            [&](const char *element, uint32_t) { return load_as_int64(element, rows.dtype); },
            [&](int64_t a, int64_t b) { return integer_step(reduction, rows.dtype, a, b); });
        out.put(block, reduction == PFK_REDUCE_MEAN ? integer_mean(rows.dtype, total, rows.length) : total);
    }
};

struct Norm {
    Rows rows;
    Results out;
    double order;

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        double total =
            rows.fold_reals(block, norm_reduction(order), [&](double x) { return norm_term(order, x); });
        out.put(block, norm_root(order, total));
    }
};

/* As on the CPU, a NaN ranks with the infinity that loses. */
struct ArgExtreme {
    Rows rows;
    Results out;
    bool largest;

    struct Best {
        int64_t rank; /* ordered as the elements are */
        uint32_t place;
    };

    BODY Best candidate(const char *element, uint32_t i) const
    {
        int64_t rank = in_signed_order(rows.dtype, load_as_int64(element, rows.dtype));
        if (pfk_is_float(rows.dtype)) {
            double real = load_real(element, rows.dtype);
            real = !isnan(real) ? real : largest ? -INFINITY : INFINITY;
            double size = fabs(real);
            memcpy(&rank, &size, sizeof rank);
            rank = real < 0 ? -rank : rank;
        }
        return {largest ? rank : ~rank, i};
    }

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        Best best = rows.fold(
            block, Best{INT64_MIN, UINT32_MAX},
            [&](const char *element, uint32_t i) { return candidate(element, i); },
            [](Best a, Best b) {
                return b.rank > a.rank || (b.rank == a.rank && b.place < a.place) ? b : a;
            });
        out.put(block, int64_t(best.place));
    }
};

struct Softmax {
    Rows rows, results;
    bool logarithmic;

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        double largest = rows.fold_reals(block, PFK_REDUCE_MAX, [](double x) { return x; });
        double total = rows.fold_reals(block, PFK_REDUCE_SUM, [=](double x) { return exp(x - largest); });
        char *from = rows.starts[block.place.x].at[0], *to = results.starts[block.place.x].at[0];
        block.last([&](int thread) {
            for (uint32_t i = thread; i < rows.length; i += ThreadBlock::SIZE) {
                double number = load_real(rows.at(from, i), rows.dtype);
                store_real(results.at(to, i), results.dtype,
                           logarithmic ? softmax_exponent(number, largest) - log(total)
                                       : exp(number - largest) / total);
            }
        });
    }
};

/* Each thread totals a piece of the row, and then goes through it again from the total of those before. */
struct Scan {
    static constexpr int THREADS = 64;
    Rows rows, results;
    pfk_reduction reduction;
    bool exclusive, reverse;

    struct Total {
        double real;
        int64_t integer;
    };

    BODY Total joined(Total a, Total b) const
    {
        return pfk_is_float(results.dtype)
                   ? Total{real_step(reduction, a.real, b.real), 0}
                   : Total{0, integer_step(reduction, results.dtype, a.integer, b.integer)};
    }

    BODY Total run_through(uint32_t row, int thread, Total total, bool stores) const
    {
        char *from = rows.starts[row].at[0], *to = results.starts[row].at[0];
        uint32_t piece = (rows.length + THREADS - 1) / THREADS;
        for (uint32_t step = thread * piece; step < (thread + 1) * piece && step < rows.length; step++) {
            uint32_t i = reverse ? rows.length - 1 - step : step;
            Total before = total;
            total = joined(total, {load_real(rows.at(from, i), rows.dtype),
                                   load_as_int64(rows.at(from, i), rows.dtype)});
            if (stores && pfk_is_float(results.dtype))
                store_real(results.at(to, i), results.dtype, exclusive ? before.real : total.real);
            else if (stores)
                store_int64(results.at(to, i), results.dtype, exclusive ? before.integer : total.integer);
        }
        return total;
    }

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        Total *pieces = block.shared<Total>(),
              start = {real_start(reduction), integer_start(reduction, results.dtype)};
        block.each([&](int thread) { pieces[thread] = run_through(block.place.x, thread, start, false); });
        block.last([&](int thread) {
            Total before = start;
            for (int i = 0; i < thread; i++)
                before = joined(before, pieces[i]);
            run_through(block.place.x, thread, before, true);
        });
    }
};

} // namespace pfg

using namespace pfg;

void pfg_reduce(pfg_queue *queue, pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out)
{
    if (!pfk_view_count(&out))
        return;
    if (pfk_is_float(out.dtype) || reduction == PFK_REDUCE_ANY || reduction == PFK_REDUCE_ALL)
        launch_to_suit(queue,
                       ReduceReals{rows_of(queue, x, reduced_axes), Results::of(queue, out), reduction});
    else
        launch_to_suit(queue,
                       ReduceIntegers{rows_of(queue, x, reduced_axes), Results::of(queue, out), reduction});
}

void pfg_norm(pfg_queue *queue, double order, pfk_view x, int reduced_axes, pfk_view out)
{
    if (pfk_view_count(&out))
        launch_to_suit(queue, Norm{rows_of(queue, x, reduced_axes), Results::of(queue, out), order});
}

void pfg_arg_extreme(pfg_queue *queue, bool largest, pfk_view x, pfk_view out)
{
    if (pfk_view_count(&x))
        launch_to_suit(queue, ArgExtreme{rows_of(queue, x, 1), Results::of(queue, out), largest});
}

void pfg_softmax(pfg_queue *queue, bool logarithmic, pfk_view x, pfk_view out)
{
    if (pfk_view_count(&x))
        launch_to_suit(queue, Softmax{rows_of(queue, x, 1), rows_of(queue, out, 1), logarithmic});
}

void pfg_scan(pfg_queue *queue, pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x,
              pfk_view out)
{
    if (!pfk_view_count(&x))
        return;
    Scan body = {rows_of(queue, x, 1), rows_of(queue, out, 1), reduction, exclusive, reverse};
    launch_rows<Scan::THREADS>(queue, body.rows.count, body, Scan::THREADS * sizeof(Scan::Total));
}
