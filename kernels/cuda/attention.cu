/* Attention in one kernel. A thread block takes a few queries through all the keys, a tile at a time, and
 * rescales its sums whenever it meets a larger score, so the scores are never stored. */
#include "cuda/conv_matmul.h"
#include "cuda/internal/packs.cuh"
#include "cuda/internal/walk.cuh"

#include <float.h>

namespace pfg
{

template <int KEYS, int WIDEST> struct Attention {
    static constexpr int QUERIES = 16, LANES = 16, THREADS = QUERIES * LANES, KEYS_AT_ONCE = KEYS;
    static constexpr int OWN_KEYS = KEYS / LANES, OWN_PACKS = (WIDEST + 4 * LANES - 1) / (4 * LANES);
    enum { Q, K, V, MASK, OUT, VIEWS };

    Walk<VIEWS> heads;
    Divisor tiles;
    struct {
        int64_t row, column; /* in floats */
        bool wide;
    } strides[VIEWS];
    int queries, keys, depth, width;
    float scale;
    bool masked;

    /* The paddings spread rows over the banks. */
    struct Shared {
        float q[QUERIES][WIDEST + 4], k[KEYS][WIDEST + 4], v[KEYS][WIDEST + 4];
        float weights[QUERIES][KEYS + 4], partial[QUERIES][LANES + 4];
    };

    struct Own {
        float scores[OWN_KEYS], largest, total;
        Pack<4> sums[OWN_PACKS];
    };

    /* Pairs of neighbours agree on one or the other, which makes wide loads from shared memory faster. */
    static __device__ int own_query()
    {
        return threadIdx.x / (2 * LANES) * 2 + threadIdx.x % 2;
    }

    static __device__ int own_lane()
    {
        return threadIdx.x / 2 % LANES;
    }

    /* Zeros fill the tile beyond the matrix. */
    template <int FLOATS, int ROWS>
    __device__ void copy_rows(float (&tile)[ROWS][WIDEST + 4], int view, const char *matrix, int top,
                              int rows, int columns) const
    {
        const float *from = reinterpret_cast<const float *>(matrix);
        for (int i = threadIdx.x * FLOATS; i < ROWS * WIDEST; i += THREADS * FLOATS) {
            int row = i / WIDEST, column = i % WIDEST;
            bool inside = top + row < rows && column < columns;
            start_copy<FLOATS>(
                &tile[row][column],
                from + (inside ? (top + row) * strides[view].row + column * strides[view].column : 0),
                inside);
        }
    }

    template <int ROWS>
    __device__ void start_loading(float (&tile)[ROWS][WIDEST + 4], int view, const char *matrix, int top,
                                  int rows, int columns) const
    {
        if (strides[view].wide)
            copy_rows<4>(tile, view, matrix, top, rows, columns);
        else
            copy_rows<1>(tile, view, matrix, top, rows, columns);
        __pipeline_commit();
    }

    __device__ void score(Own &own, Shared &shared, const float *mask, int top, int first) const
    {
        int query = own_query(), lane = own_lane();
        float added[OWN_KEYS], largest = own.largest;
#pragma unroll
        for (int j = 0; j < OWN_KEYS; j++) {
            int key = first + j * LANES + lane;
            own.scores[j] = 0;
            added[j] = key >= keys ? -INFINITY
                       : masked && top + query < queries
                           ? mask[(top + query) * strides[MASK].row + key * strides[MASK].column]
                           : 0;
        }
        for (int d = 0; d < depth; d += 4) {
            Pack<4> q = load<4>(&shared.q[query][d]);
#pragma unroll
            for (int j = 0; j < OWN_KEYS; j++)
                own.scores[j] = add_dot(own.scores[j], q, load<4>(&shared.k[j * LANES + lane][d]));
        }
#pragma unroll
        for (int j = 0; j < OWN_KEYS; j++) {
            own.scores[j] = own.scores[j] * scale + added[j];
            largest = fmaxf(largest, own.scores[j]);
        }
        shared.partial[query][lane] = largest;
    }

    __device__ void weigh(Own &own, Shared &shared) const
    {
        float largest = own.largest;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            largest = fmaxf(largest, shared.partial[own_query()][lane]);
        float shrink = expf(own.largest - largest);
        own.largest = largest;
        own.total *= shrink;
#pragma unroll
        for (int i = 0; i < OWN_PACKS; i++)
            own.sums[i].change([=](float sum) { return sum * shrink; });
#pragma unroll
        for (int j = 0; j < OWN_KEYS; j++) {
            float weight = expf(own.scores[j] - largest);
            own.total += weight;
            shared.weights[own_query()][j * LANES + own_lane()] = weight;
        }
    }

    __device__ void blend(Own &own, Shared &shared, int first) const
    {
        int count = keys - first < KEYS ? keys - first : KEYS;
#pragma unroll
        for (int i = 0; i < OWN_PACKS; i++) {
            int column = 4 * (i * LANES + own_lane());
            if (column < width)
#pragma unroll 4
                for (int key = 0; key < count; key += 4) {
                    Pack<4> weights = load<4>(&shared.weights[own_query()][key]);
#pragma unroll
                    for (int n = 0; n < 4; n++)
                        own.sums[i].add_product(Pack<4>::of(weights.at[n]),
                                                load<4>(&shared.v[key + n][column]));
                }
        }
        shared.partial[own_query()][own_lane()] = own.total;
    }

    __device__ void store_results(const Own &own, const Shared &shared, float *out, int top) const
    {
        float total = 0;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            total += shared.partial[own_query()][lane];
        int query = top + own_query();
#pragma unroll
        for (int i = 0; i < 4 * OWN_PACKS; i++) {
            int column = 4 * (i / 4 * LANES + own_lane()) + i % 4;
            if (query < queries && column < width)
                out[query * strides[OUT].row + column * strides[OUT].column] =
                    own.sums[i / 4].at[i % 4] / total;
        }
    }
};

template <class A>
__global__ void __launch_bounds__(A::THREADS, 2) attention_kernel(const __grid_constant__ A a)
{
    await_earlier_kernels();
    auto &shared = *reinterpret_cast<typename A::Shared *>(shared_memory);
    uint32_t index = blockIdx.x;
    int top = A::QUERIES * a.tiles.split(index);
    Places<A::VIEWS> head = a.heads[index];
    typename A::Own own = {{}, -FLT_MAX, 0, {}};
    a.start_loading(shared.q, A::Q, head.at[A::Q], top, a.queries, a.depth);
    for (int first = 0; first < a.keys; first += A::KEYS_AT_ONCE) {
        a.start_loading(shared.k, A::K, head.at[A::K], first, a.keys, a.depth);
        a.start_loading(shared.v, A::V, head.at[A::V], first, a.keys, a.width);
        __pipeline_wait_prior(1); /* the values arrive while the keys are scored */
        __syncthreads();
        a.score(own, shared, reinterpret_cast<float *>(head.at[A::MASK]), top, first);
        __syncthreads();
        a.weigh(own, shared);
        __pipeline_wait_prior(0);
        __syncthreads();
        a.blend(own, shared, first);
        __syncthreads();
    }
    a.store_results(own, shared, reinterpret_cast<float *>(head.at[A::OUT]), top);
}

template <int KEYS, int WIDEST> static void attend(pfg_queue *queue, const pfk_attention &attention)
{
    using A = Attention<KEYS, WIDEST>;
    pfk_view views[] = {attention.q, attention.k, attention.v,
                        attention.mask.data ? attention.mask : attention.out, attention.out};
    int rows = attention.out.rank - 2, columns = rows + 1;
    A a = {};
    a.queries = attention.out.dims[rows], a.keys = attention.v.dims[rows];
    a.depth = attention.q.dims[columns], a.width = attention.v.dims[columns];
    a.scale = attention.scale, a.masked = attention.mask.data;
    for (int i = 0; i < A::VIEWS; i++) {
        a.strides[i] = {views[i].strides[rows] / 4, views[i].strides[columns] / 4, can_widen(views[i], 4)};
        views[i].rank = rows;
    }
    pfk_view_merge_axes(views, A::VIEWS);
    a.heads = walk_of<A::VIEWS>(views);
    a.tiles = Divisor(divide_up(a.queries, A::QUERIES));
    uint32_t blocks = pfk_view_count(views) * a.tiles.value;
    launch<attention_kernel<A>>(queue, {blocks, A::THREADS, sizeof(typename A::Shared)}, a);
}

} // namespace pfg

void pfg_attend(pfg_queue *queue, const pfk_attention *attention)
{
    using namespace pfg;
    int last = attention->out.rank - 1;
    int64_t keys = attention->v.dims[last - 1],
            widest = std::max(attention->q.dims[last], attention->v.dims[last]);
    double zero = 0;
    pfk_view zeros = pfk_view_doubles(&zero, 0, nullptr);
    zeros.immediate = true;
    if (!is_countable(queue, pfk_view_count(&attention->out)))
        return;
    if (!is_countable(queue, keys))
        pfg_copy(queue, zeros, attention->out);
    else if (widest <= 32)
        attend<64, 32>(queue, *attention);
    else if (widest <= 64 && keys > 64 && queue->capability >= 80)
        attend<128, 64>(queue, *attention);
    else if (widest <= 64)
        attend<64, 64>(queue, *attention);
    else
        attend<32, PFG_ATTENTION_WIDTH>(queue, *attention);
}
