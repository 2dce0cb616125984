/* One tile of a convolution, as a GEMM whose left side is gathered from the image on the way to
 * shared memory. Small layers have too few tiles for a large GPU, so the depth can be split too: among the
 * slices of a thread block, and among thread blocks. */
#ifndef PFG_TILE_CUH
#define PFG_TILE_CUH

#include "cuda/internal/methods.cuh"

namespace pfg
{

struct TileProblem {
    uint32_t rows, columns, depth, depth_per_split;
    Divisor tiles_across, out_width, out_height, channels, kernel_width;
    int in_height, in_width, stride[2], dilation[2], before[2];
    const float *x, *weights;
    Finish finish; /* with splits, each has its own rows there */
};

/* A thread block makes ROWS by COLUMNS, STEP of the depth at a time; a thread makes OWN_ROWS by OWN_COLUMNS.
 */
template <int ROWS, int COLUMNS, int OWN_ROWS, int OWN_COLUMNS, int SLICES, int STEP, int AT_ONCE>
struct Tile : TileProblem {
    static constexpr int DOWN = ROWS / OWN_ROWS, ACROSS = COLUMNS / OWN_COLUMNS,
                         THREADS = DOWN * ACROSS * SLICES;
    static constexpr int HEIGHT = ROWS, WIDTH = COLUMNS, DEPTH = STEP, BLOCKS_AT_ONCE = AT_ONCE, STAGES = 3;
    static constexpr int PACKS = STEP / 4,
                         LOADED_ROWS = THREADS / PACKS; /* in one sweep of the thread block */
    static constexpr int A_SWEEPS = (ROWS + LOADED_ROWS - 1) / LOADED_ROWS,
                         B_SWEEPS = (COLUMNS + LOADED_ROWS - 1) / LOADED_ROWS;

    /* The paddings spread rows over the banks. */
    struct Stage {
        float a[ROWS][STEP + 4], b[COLUMNS][STEP + 4];
    };
    using Sums = float[SLICES][ROWS][COLUMNS + 8];
    static constexpr size_t SHARED_BYTES = std::max(STAGES * sizeof(Stage), sizeof(Sums));

    struct Own {
        float sums[OWN_ROWS][OWN_COLUMNS];
        struct {
            uint32_t offset; /* wraps around over padding */
            int y, x;
        } corners[A_SWEEPS]; /* of the windows that it loads */
    };

    /* Each four neighbours are two by two, since a wide load from shared memory is faster if pairs agree. */
    struct Seat {
        int row, column, slice;

        __device__ explicit Seat(int thread)
        {
            int quad = thread % (DOWN * ACROSS) / 4;
            row = quad / (ACROSS / 2) * 2 + thread / 2 % 2;
            column = quad % (ACROSS / 2) * 2 + thread % 2;
            slice = thread / (DOWN * ACROSS);
        }
    };

    __device__ void find_corners(Own &own, uint32_t top) const
    {
#pragma unroll
        for (int sweep = 0; sweep < A_SWEEPS; sweep++) {
            uint32_t row = top + sweep * LOADED_ROWS + threadIdx.x / PACKS, image = row < rows ? row : 0;
            int left = int(out_width.split(image)) * stride[1] - before[1],
                y = int(out_height.split(image)) * stride[0] - before[0];
            own.corners[sweep] = {((image * in_height + y) * in_width + left) * channels.value,
                                  row < rows ? y : in_height, left};
        }
    }

    template <int FLOATS>
    __device__ void load_floats(const Own &own, Stage &stage, uint32_t left, uint32_t first, int within,
                                uint32_t end) const
    {
        uint32_t k = first + within, tap = k, channel = channels.split(tap);
        int dx = int(kernel_width.split(tap)) * dilation[1], dy = int(tap) * dilation[0];
        uint32_t shift = (uint32_t(dy) * in_width + dx) * channels.value + channel;
#pragma unroll
        for (int sweep = 0; sweep < A_SWEEPS; sweep++) {
            int row = sweep * LOADED_ROWS + threadIdx.x / PACKS;
            bool inside = k < end && unsigned(own.corners[sweep].y + dy) < unsigned(in_height) &&
                          unsigned(own.corners[sweep].x + dx) < unsigned(in_width);
            if (ROWS % LOADED_ROWS == 0 || row < ROWS)
                start_copy<FLOATS>(&stage.a[row][within],
                                   x + (inside ? own.corners[sweep].offset + shift : 0), inside);
        }
#pragma unroll
        for (int sweep = 0; sweep < B_SWEEPS; sweep++) {
            int column = sweep * LOADED_ROWS + threadIdx.x / PACKS;
            bool inside = k < end && left + column < columns;
            if (COLUMNS % LOADED_ROWS == 0 || column < COLUMNS)
                start_copy<FLOATS>(&stage.b[column][within],
                                   weights + (inside ? (left + column) * depth + k : 0), inside);
        }
    }

    __device__ void start_loading(const Own &own, Stage &stage, uint32_t left, uint32_t first,
                                  uint32_t end) const
    {
        if (first < end && channels.value % 4 == 0)
            load_floats<4>(own, stage, left, first, threadIdx.x % PACKS * 4, end);
        else if (first < end)
#pragma unroll 1
            for (int within = threadIdx.x % PACKS; within < STEP; within += PACKS)
                load_floats<1>(own, stage, left, first, within, end);
        __pipeline_commit();
    }

    __device__ void multiply(Own &own, Seat seat, const Stage &stage) const
    {
#pragma unroll
        for (int step = 0; step < STEP / SLICES; step += 4) {
            int k = seat.slice * (STEP / SLICES) + step;
            Pack<4> b[OWN_COLUMNS];
#pragma unroll
            for (int j = 0; j < OWN_COLUMNS; j++)
                b[j] = load<4>(&stage.b[j * ACROSS + seat.column][k]);
#pragma unroll
            for (int i = 0; i < OWN_ROWS; i++) {
                Pack<4> a = load<4>(&stage.a[i * DOWN + seat.row][k]);
#pragma unroll
                for (int n = 0; n < 4; n++)
#pragma unroll
                    for (int j = 0; j < OWN_COLUMNS; j++)
                        own.sums[i][j] += a.at[n] * b[j].at[n];
            }
        }
    }

    __device__ void share_sums(const Own &own, Seat seat, Sums &sums) const
    {
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
#pragma unroll
            for (int j = 0; j < OWN_COLUMNS; j++)
                sums[seat.slice][i * DOWN + seat.row][j * ACROSS + seat.column] = own.sums[i][j];
    }

    template <int N> __device__ void store_sums(const Sums &sums, uint32_t top, uint32_t left) const
    {
#pragma unroll 1
        for (int i = threadIdx.x * N; i < ROWS * COLUMNS; i += THREADS * N) {
            int row = i / COLUMNS, column = i % COLUMNS;
            Pack<N> total = load<N>(&sums[0][row][column]);
#pragma unroll
            for (int slice = 1; slice < SLICES; slice++)
                total += load<N>(&sums[slice][row][column]);
            if (top + row < rows && left + column < columns)
                finish.put(blockIdx.y * rows + top + row, left + column, total);
        }
    }
};

template <class T>
__global__ void __launch_bounds__(T::THREADS, T::BLOCKS_AT_ONCE) tile_kernel(const __grid_constant__ T tile)
{
    await_earlier_kernels();
    auto *stages = reinterpret_cast<typename T::Stage *>(shared_memory);
    auto &sums = *reinterpret_cast<typename T::Sums *>(shared_memory);
    uint32_t top = blockIdx.x, left = tile.tiles_across.split(top) * T::WIDTH;
    uint32_t start = blockIdx.y * tile.depth_per_split, end = min(start + tile.depth_per_split, tile.depth);
    top *= T::HEIGHT;
    typename T::Seat seat(threadIdx.x);
    typename T::Own own = {};
    tile.find_corners(own, top);
#pragma unroll 1
    for (int stage = 0; stage < T::STAGES - 1; stage++)
        tile.start_loading(own, stages[stage], left, start + stage * T::DEPTH, end);

    int now = 0, free = T::STAGES - 1;
#pragma unroll 1
    for (uint32_t k = start; k < end; k += T::DEPTH) {
        __pipeline_wait_prior(T::STAGES - 2);
        __syncthreads();
        tile.start_loading(own, stages[free], left, k + (T::STAGES - 1) * T::DEPTH, end);
        tile.multiply(own, seat, stages[now]);
        free = now;
        now = now + 1 == T::STAGES ? 0 : now + 1;
    }

    __syncthreads(); /* the sums take the stages' place */
    tile.share_sums(own, seat, sums);
    __syncthreads();
    if (tile.finish.is_wide())
        tile.template store_sums<4>(sums, top, left);
    else
        tile.template store_sums<1>(sums, top, left);
}

} // namespace pfg
#endif
