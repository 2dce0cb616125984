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
    static constexpr int BLOCKS_AT_ONCE = AT_ONCE, STAGES = 3;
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

        BODY explicit Seat(int thread)
        {
            int quad = thread % (DOWN * ACROSS) / 4;
            row = quad / (ACROSS / 2) * 2 + thread / 2 % 2;
            column = quad % (ACROSS / 2) * 2 + thread % 2;
            slice = thread / (DOWN * ACROSS);
        }
    };

    BODY void find_corners(Own &own, int thread, uint32_t top) const
    {
#pragma unroll
        for (int sweep = 0; sweep < A_SWEEPS; sweep++) {
            uint32_t row = top + sweep * LOADED_ROWS + thread / PACKS, image = row < rows ? row : 0;
            int left = int(out_width.split(image)) * stride[1] - before[1],
                y = int(out_height.split(image)) * stride[0] - before[0];
            own.corners[sweep] = {((image * in_height + y) * in_width + left) * channels.value,
                                  row < rows ? y : in_height, left};
        }
    }

    template <int FLOATS>
    BODY void load_floats(const Own &own, int thread, Stage &stage, uint32_t left, uint32_t first, int within,
                          uint32_t end) const
    {
        uint32_t k = first + within, tap = k, channel = channels.split(tap);
        int dx = int(kernel_width.split(tap)) * dilation[1], dy = int(tap) * dilation[0];
        uint32_t shift = (uint32_t(dy) * in_width + dx) * channels.value + channel;
#pragma unroll
        for (int sweep = 0; sweep < A_SWEEPS; sweep++) {
            int row = sweep * LOADED_ROWS + thread / PACKS;
            bool inside = k < end && unsigned(own.corners[sweep].y + dy) < unsigned(in_height) &&
                          unsigned(own.corners[sweep].x + dx) < unsigned(in_width);
            if (ROWS % LOADED_ROWS == 0 || row < ROWS)
                start_copy<FLOATS>(&stage.a[row][within],
                                   x + (inside ? own.corners[sweep].offset + shift : 0), inside);
        }
#pragma unroll
        for (int sweep = 0; sweep < B_SWEEPS; sweep++) {
            int column = sweep * LOADED_ROWS + thread / PACKS;
            bool inside = k < end && left + column < columns;
            if (COLUMNS % LOADED_ROWS == 0 || column < COLUMNS)
                start_copy<FLOATS>(&stage.b[column][within],
                                   weights + (inside ? (left + column) * depth + k : 0), inside);
        }
    }

    BODY void start_loading(const Own &own, int thread, Stage &stage, uint32_t left, uint32_t first,
                            uint32_t end) const
    {
        if (first < end && channels.value % 4 == 0)
            load_floats<4>(own, thread, stage, left, first, thread % PACKS * 4, end);
        else if (first < end)
#pragma unroll 1
            for (int within = thread % PACKS; within < STEP; within += PACKS)
                load_floats<1>(own, thread, stage, left, first, within, end);
        end_batch_of_copies();
    }

    BODY void multiply(Own &own, Seat seat, const Stage &stage) const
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

    template <int N>
    BODY void store_sums(int thread, const Sums &sums, uint32_t top, uint32_t left, uint32_t split) const
    {
#pragma unroll 1
        for (int i = thread * N; i < ROWS * COLUMNS; i += THREADS * N) {
            int row = i / COLUMNS, column = i % COLUMNS;
            Pack<N> total = load<N>(&sums[0][row][column]);
#pragma unroll
            for (int slice = 1; slice < SLICES; slice++)
                total += load<N>(&sums[slice][row][column]);
            if (top + row < rows && left + column < columns)
                finish.put(split * rows + top + row, left + column, total);
        }
    }

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        Stage *stages = block.template shared<Stage>();
        Sums &sums = *block.template shared<Sums>();
        uint32_t top = block.place.x, left = tiles_across.split(top) * COLUMNS,
                 start = block.place.y * depth_per_split;
        uint32_t end = start + depth_per_split < depth ? start + depth_per_split : depth;
        top *= ROWS;
        PerThread<Own, THREADS> own;
        block.each([&](int thread) {
            own[thread] = {};
            find_corners(own[thread], thread, top);
#pragma unroll 1
            for (int stage = 0; stage < STAGES - 1; stage++)
                start_loading(own[thread], thread, stages[stage], left, start + stage * STEP, end);
            await_copies<STAGES - 2>();
        });
        int now = 0, free = STAGES - 1;
#pragma unroll 1
        for (uint32_t k = start; k < end; k += STEP, free = now, now = now + 1 == STAGES ? 0 : now + 1)
            block.each([&](int thread) {
                start_loading(own[thread], thread, stages[free], left, k + (STAGES - 1) * STEP, end);
                multiply(own[thread], Seat(thread), stages[now]);
                await_copies<STAGES - 2>();
            });
        block.each([&](int thread) {
            Seat seat(thread);
#pragma unroll
            for (int i = 0; i < OWN_ROWS; i++)
#pragma unroll
                for (int j = 0; j < OWN_COLUMNS; j++)
                    sums[seat.slice][i * DOWN + seat.row][j * ACROSS + seat.column] = own[thread].sums[i][j];
        });
        block.last([&](int thread) {
            if (finish.is_wide())
                store_sums<4>(thread, sums, top, left, block.place.y);
            else
                store_sums<1>(thread, sums, top, left, block.place.y);
        });
    }
};

} // namespace pfg
#endif
