/* Attention in one kernel. A thread block takes a few queries through all the keys, a tile at a time, and
 * rescales its sums whenever it meets a larger score, so the scores are never stored. */
#include "cuda/conv_matmul.h"
#include "cuda/internal/packs.cuh"
#include "cuda/internal/walk.cuh"

#include <float.h>

namespace pfg
{

template <int KEYS, int WIDEST> struct Attention {
    static constexpr int QUERIES = 16, LANES = 16, THREADS = QUERIES * LANES, BLOCKS_AT_ONCE = 2;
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
    static BODY int query_of(int thread)
    {
        return thread / (2 * LANES) * 2 + thread % 2;
    }

    static BODY int lane_of(int thread)
    {
        return thread / 2 % LANES;
    }

    /* Zeros fill the tile beyond the matrix. */
    template <int FLOATS, int ROWS>
    BODY void copy_rows(int thread, float (&tile)[ROWS][WIDEST + 4], int view, const char *matrix, int top,
                        int rows, int columns) const
    {
        const float *from = reinterpret_cast<const float *>(matrix);
        for (int i = thread * FLOATS; i < ROWS * WIDEST; i += THREADS * FLOATS) {
            int row = i / WIDEST, column = i % WIDEST;
            bool inside = top + row < rows && column < columns;
            start_copy<FLOATS>(
                &tile[row][column],
                from + (inside ? (top + row) * strides[view].row + column * strides[view].column : 0),
                inside);
        }
    }

    template <int ROWS>
    BODY void start_loading(int thread, float (&tile)[ROWS][WIDEST + 4], int view, const char *matrix,
                            int top, int rows, int columns) const
    {
        if (strides[view].wide)
            copy_rows<4>(thread, tile, view, matrix, top, rows, columns);
        else
            copy_rows<1>(thread, tile, view, matrix, top, rows, columns);
        end_batch_of_copies();
    }

    BODY void score(Own &own, int thread, Shared &shared, const float *mask, int top, int first) const
    {
        int query = query_of(thread), lane = lane_of(thread);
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

    BODY void weigh(Own &own, int thread, Shared &shared) const
    {
        float largest = own.largest;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            largest = fmaxf(largest, shared.partial[query_of(thread)][lane]);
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
            shared.weights[query_of(thread)][j * LANES + lane_of(thread)] = weight;
        }
    }

    BODY void blend(Own &own, int thread, Shared &shared, int first) const
    {
        int count = keys - first < KEYS ? keys - first : KEYS;
#pragma unroll
        for (int i = 0; i < OWN_PACKS; i++) {
            int column = 4 * (i * LANES + lane_of(thread));
            if (column < width)
#pragma unroll 4
                for (int key = 0; key < count; key += 4) {
                    Pack<4> weights = load<4>(&shared.weights[query_of(thread)][key]);
#pragma unroll
                    for (int n = 0; n < 4; n++)
                        own.sums[i].add_product(Pack<4>::of(weights.at[n]),
                                                load<4>(&shared.v[key + n][column]));
                }
        }
        shared.partial[query_of(thread)][lane_of(thread)] = own.total;
    }

    BODY void store_results(const Own &own, int thread, const Shared &shared, float *out, int top) const
    {
        float total = 0;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            total += shared.partial[query_of(thread)][lane];
        int query = top + query_of(thread);
#pragma unroll
        for (int i = 0; i < 4 * OWN_PACKS; i++) {
            int column = 4 * (i / 4 * LANES + lane_of(thread)) + i % 4;
            if (query < queries && column < width)
                out[query * strides[OUT].row + column * strides[OUT].column] =
                    own.sums[i / 4].at[i % 4] / total;
        }
    }

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        Shared &shared = *block.template shared<Shared>();
        uint32_t index = block.place.x;
        int top = QUERIES * tiles.split(index);
        Places<VIEWS> head = heads[index];
        PerThread<Own, THREADS> own;
        block.last([&](int thread) {
            own[thread] = {{}, -FLT_MAX, 0, {}};
            start_loading(thread, shared.q, Q, head.at[Q], top, queries, depth);
        });
        for (int first = 0; first < keys; first += KEYS) {
            block.each([&](int thread) {
                start_loading(thread, shared.k, K, head.at[K], first, keys, depth);
                start_loading(thread, shared.v, V, head.at[V], first, keys, width);
                await_copies<1>();
            });
            block.each([&](int thread) {
                score(own[thread], thread, shared, reinterpret_cast<float *>(head.at[MASK]), top, first);
            });
            block.each([&](int thread) {
                weigh(own[thread], thread, shared);
                await_copies<0>();
            });
            block.each([&](int thread) { blend(own[thread], thread, shared, first); });
        }
        block.last([&](int thread) {
            store_results(own[thread], thread, shared, reinterpret_cast<float *>(head.at[OUT]), top);
        });
    }
};

template <int KEYS, int WIDEST> static void launch(pfg_queue *queue, const pfk_attention &attention)
{
    using Body = Attention<KEYS, WIDEST>;
    pfk_view views[] = {attention.q, attention.k, attention.v,
                        attention.mask.data ? attention.mask : attention.out, attention.out};
    int rows = attention.out.rank - 2, columns = rows + 1;
    Body body = {};
    body.queries = attention.out.dims[rows], body.keys = attention.v.dims[rows];
    body.depth = attention.q.dims[columns], body.width = attention.v.dims[columns];
    body.scale = attention.scale, body.masked = attention.mask.data;
    for (int i = 0; i < Body::VIEWS; i++) {
        body.strides[i] = {views[i].strides[rows] / 4, views[i].strides[columns] / 4, can_widen(views[i], 4)};
        views[i].rank = rows;
    }
    pfk_view_merge_axes(views, Body::VIEWS);
    body.heads = walk_of<Body::VIEWS>(queue, views);
    body.tiles = Divisor(divide_up(body.queries, Body::QUERIES));
    launch_blocks(queue, {uint32_t(pfk_view_count(views) * body.tiles.value)}, sizeof(typename Body::Shared),
                  body);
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
        launch<64, 32>(queue, *attention);
    else if (widest <= 64 && keys > 64 && queue->capability >= 80)
        launch<128, 64>(queue, *attention);
    else if (widest <= 64)
        launch<64, 64>(queue, *attention);
    else
        launch<32, PFG_ATTENTION_WIDTH>(queue, *attention);
}
