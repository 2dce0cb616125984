/* Gauss-Jordan elimination with partial pivoting, in double. A thread block takes one matrix. */
#include "cuda/internal/collectives.cuh"
#include "cuda/internal/operand.cuh"

namespace pfg
{

struct Pivot {
    double value;
    int64_t row;
};

/* `work` is [matrices][size][2 * size]. Columns up to the pivot's are never read again, and so not updated.
 */
__global__ void __launch_bounds__(BLOCK_THREADS)
    invert_kernel(int size, double *work, Witness witness, const char *singular)
{
    await_earlier_kernels();
    int width = 2 * size;
    double *rows = work + size_t(blockIdx.x) * size * width;
    auto larger = [](Pivot a, Pivot b) {
        return fabs(b.value) > fabs(a.value) || isnan(b.value) ||
                       (fabs(b.value) == fabs(a.value) && b.row < a.row)
                   ? b
                   : a;
    };
    for (int i = threadIdx.x; i < size * size; i += BLOCK_THREADS)
        rows[i / size * width + size + i % size] = i / size == i % size;
    for (int k = 0; k < size; k++) {
        Pivot pivot = {0, size};
        for (int row = k + threadIdx.x; row < size; row += BLOCK_THREADS)
            pivot = larger(pivot, {rows[row * width + k], row});
        pivot = all_reduce<BLOCK_THREADS>(pivot, larger);
        if (pivot.value == 0)
            return witness.report(blockIdx.x, 0, singular);
        double *own = rows + k * width, *best = rows + pivot.row * width;
        for (int j = k + threadIdx.x; j < width; j += BLOCK_THREADS) {
            double scaled = best[j] / pivot.value;
            best[j] = own[j];
            own[j] = scaled;
        }
        __syncthreads();
        for (int i = threadIdx.x; i < size * width; i += BLOCK_THREADS)
            if (i / width != k && i % width > k)
                rows[i] -= rows[i / width * width + k] * own[i % width];
        __syncthreads();
    }
}

} // namespace pfg

void pfg_invert(pfg_queue *queue, pfk_view x, pfk_view out, double *workspace)
{
    using namespace pfg;
    int64_t size = x.dims[1], dims[] = {x.dims[0], size, 2 * size};
    pfk_view rows = pfk_view_doubles(workspace, 3, dims);
    if (!is_countable(queue, pfk_view_count(&rows)))
        return;
    const char *singular = "a matrix is singular";
    pfg_copy(queue, x, pfk_view_narrow(rows, 2, 0, size));
    launch<invert_kernel>(queue, {uint32_t(x.dims[0]), BLOCK_THREADS}, int(size), workspace,
                          Witness::of(queue), singular);
    pfg_copy(queue, pfk_view_narrow(rows, 2, size, size), out);
}
