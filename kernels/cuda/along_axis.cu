/* Softmax and running totals along any one axis, for every type. */
#include "cuda/internal/collectives.cuh"
#include "cuda/internal/rows.cuh"

#include "common/totals.h"

namespace pfg
{

template <int THREADS, class F>
static __device__ double reduce_row(const Rows &rows, char *start, pfk_reduction kind, F f)
{
    double total = real_start(kind);
    for (uint32_t i = lane_in_row<THREADS>(); i < rows.length; i += THREADS)
        total = real_step(kind, total, f(load_real(rows.at(start, i), rows.dtype)));
    return all_reduce<THREADS>(total, [=](double a, double b) { return real_step(kind, a, b); });
}

template <int THREADS>
__global__ void __launch_bounds__(ROW_BLOCK_THREADS<THREADS>)
    strided_softmax_kernel(const __grid_constant__ Rows rows, const __grid_constant__ Rows results,
                           bool logarithmic)
{
    await_earlier_kernels();
    uint32_t row = row_of_thread<THREADS>();
    if (row >= rows.count)
        return;
    char *from = rows.start_of(row), *to = results.start_of(row);
    double largest = reduce_row<THREADS>(rows, from, PFK_REDUCE_MAX, [](double x) { return x; });
    double total =
        reduce_row<THREADS>(rows, from, PFK_REDUCE_SUM, [=](double x) { return exp(x - largest); });
    for (uint32_t i = lane_in_row<THREADS>(); i < rows.length; i += THREADS) {
        double number = load_real(rows.at(from, i), rows.dtype);
        store_real(results.at(to, i), results.dtype,
                   logarithmic ? softmax_exponent(number, largest) - log(total)
                               : exp(number - largest) / total);
    }
}

struct Scan {
    static constexpr int THREADS = 64;
    Rows rows, results;
    pfk_reduction reduction;
    bool exclusive, reverse;

    struct Total {
        double real;
        int64_t integer;
    };

    __device__ Total joined(Total a, Total b) const
    {
        return pfk_is_float(results.dtype)
                   ? Total{real_step(reduction, a.real, b.real), 0}
                   : Total{0, integer_step(reduction, results.dtype, a.integer, b.integer)};
    }

    __device__ Total run_through_own_piece(Total total, bool stores) const
    {
        char *from = rows.start_of(blockIdx.x), *to = results.start_of(blockIdx.x);
        uint32_t piece = divide_up(rows.length, THREADS), end = min((threadIdx.x + 1) * piece, rows.length);
        for (uint32_t step = threadIdx.x * piece; step < end; step++) {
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
};

/* Each thread totals a piece of the row, and then goes through it again from the total of those before. */
__global__ void __launch_bounds__(Scan::THREADS) scan_kernel(const __grid_constant__ Scan scan)
{
    __shared__ Scan::Total pieces[Scan::THREADS];
    await_earlier_kernels();
    Scan::Total before = {real_start(scan.reduction), integer_start(scan.reduction, scan.results.dtype)};
    pieces[threadIdx.x] = scan.run_through_own_piece(before, false);
    __syncthreads();
    for (uint32_t i = 0; i < threadIdx.x; i++)
        before = scan.joined(before, pieces[i]);
    scan.run_through_own_piece(before, true);
}

} // namespace pfg

using namespace pfg;

void pfg_softmax(pfg_queue *queue, bool logarithmic, pfk_view x, pfk_view out)
{
    if (!pfk_view_count(&x))
        return;
    Rows rows = rows_of(queue, x, 1), results = rows_of(queue, out, 1);
    if (rows.suit_single_threads())
        launch<strided_softmax_kernel<1>>(queue, geometry_of_rows<1>(rows.count), rows, results, logarithmic);
    else
        launch<strided_softmax_kernel<BLOCK_THREADS>>(queue, {rows.count, BLOCK_THREADS}, rows, results,
                                                      logarithmic);
}

void pfg_scan(pfg_queue *queue, pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x,
              pfk_view out)
{
    if (!pfk_view_count(&x))
        return;
    Scan scan = {rows_of(queue, x, 1), rows_of(queue, out, 1), reduction, exclusive, reverse};
    launch<scan_kernel>(queue, {scan.rows.count, Scan::THREADS}, scan);
}
