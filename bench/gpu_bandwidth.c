/* The bandwidth of set_value's and the elementwise kernels, as a share of a device-to-device copy's. */
#include "cuda/floats.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { PLANES = 64, ROWS = 1024, COLUMNS = 1024, ROUNDS = 20 };
static const int64_t COUNT = (int64_t)PLANES * ROWS * COLUMNS;

static pfg_queue queue;
static pfk_view a, b, out;

static void check(cudaError_t status)
{
    if (status == cudaSuccess && !queue.error)
        return;
    fprintf(stderr, "%s\n", queue.error ? queue.error : cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

static pfk_view filled_with(double number)
{
    void *memory;
    check(cudaMalloc(&memory, (size_t)COUNT * sizeof(float)));
    pfk_view made = pfk_view_dense(memory, PFK_F32, sizeof(float), 3, (int64_t[]){PLANES, ROWS, COLUMNS});
    pfk_view constant = pfk_view_doubles(&number, 0, NULL);
    constant.immediate = true;
    pfg_copy(&queue, constant, made);
    return made;
}

/* Each of these functions launches its kernel, and returns the number of floats that it reads and writes. */

static int64_t device_copy(void)
{
    check(cudaMemcpyAsync(out.data, a.data, (size_t)COUNT * sizeof(float), cudaMemcpyDeviceToDevice,
                          queue.stream));
    return 2 * COUNT;
}

static int64_t assign(pfk_view window)
{
    pfg_copy(&queue, pfk_view_dense(a.data, PFK_F32, sizeof(float), window.rank, window.dims), window);
    return 2 * pfk_view_count(&window);
}

static int64_t set_value_whole(void)
{
    return assign(out);
}

static int64_t set_value_columns(void)
{
    return assign(pfk_view_narrow(out, 2, 64, COLUMNS - 128));
}

static int64_t set_value_unaligned(void)
{
    return assign(pfk_view_narrow(out, 2, 1, COLUMNS - 3));
}

static int64_t set_value_every_other_row(void)
{
    pfk_view window = pfk_view_narrow(out, 1, 0, ROWS / 2);
    window.strides[1] *= 2;
    return assign(window);
}

static int64_t activate(pfk_activation activation)
{
    pfg_activate(&queue, &(pfk_epilogue){activation}, COUNT, (float *)a.data, (float *)out.data);
    return 2 * COUNT;
}

static int64_t relu(void)
{
    return activate(PFK_RELU);
}

static int64_t gelu(void)
{
    return activate(PFK_GELU);
}

static int64_t add(void)
{
    pfg_binary(&queue, PFG_ADD, &(pfk_epilogue){0}, a, b, out);
    return 3 * COUNT;
}

static int64_t multiply_by_rows(void)
{
    pfg_binary(&queue, PFG_MULTIPLY, &(pfk_epilogue){0}, a, pfk_view_narrow(b, 1, 0, 1), out);
    return 2 * COUNT;
}

static int64_t square_root(void)
{
    pfg_apply(&queue, PFG_SQRT, COUNT, (float *)a.data, (float *)out.data);
    return 2 * COUNT;
}

static int64_t general_formula(void)
{
    pfg_map(&queue, pfk_formula_named("sign"), &a, 1, out);
    return 2 * COUNT;
}

static int64_t transpose(void)
{
    pfg_copy(&queue, pfk_view_move_last(a, 1), out);
    return 2 * COUNT;
}

static double gigabytes_per_second(int64_t (*work)(void))
{
    cudaEvent_t start, end;
    float milliseconds;
    int64_t floats = work();
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    check(cudaEventRecord(start, queue.stream));
    for (int i = 0; i < ROUNDS; i++)
        work();
    check(cudaEventRecord(end, queue.stream));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
    return 1e-6 * ROUNDS * (double)floats * sizeof(float) / milliseconds;
}

int main(void)
{
    // clang-format off
    static const struct { const char *name; int64_t (*work)(void); } KERNELS[] = {
        {"set_value, whole", set_value_whole}, {"set_value, columns", set_value_columns},
        {"set_value, unaligned", set_value_unaligned}, {"set_value, every other row", set_value_every_other_row},
        {"relu", relu}, {"gelu", gelu}, {"add", add}, {"multiply, broadcast", multiply_by_rows},
        {"sqrt", square_root}, {"sign (the general kernel)", general_formula}, {"transpose", transpose},
    };
    // clang-format on
    struct cudaDeviceProp gpu;
    check(cudaGetDeviceProperties(&gpu, 0));
    queue = (pfg_queue){.capability = 10 * gpu.major + gpu.minor, .multiprocessors = gpu.multiProcessorCount};
    check(cudaStreamCreate(&queue.stream));
    a = filled_with(0.3), b = filled_with(1.7), out = filled_with(0);
    double copying = gigabytes_per_second(device_copy);
    printf("%s copies %.0f GB/s, counting reads and writes\n", gpu.name, copying);
    for (size_t i = 0; i < sizeof KERNELS / sizeof *KERNELS; i++)
        printf("%-28s %3.0f%%\n", KERNELS[i].name, 100 * gigabytes_per_second(KERNELS[i].work) / copying);
    return EXIT_SUCCESS;
}
