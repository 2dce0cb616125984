/* The best path of tags through each sequence. A thread block takes a sequence, and its threads the tags. */
#include "cuda/recurrent.h"

#include "cuda/internal/launch.cuh"

namespace pfg
{

struct Choice {
    float score;
    int tag;
};

/* The first tag whose score is highest once extra[tag * stride], if any, is added. */
static __device__ Choice best_tag(const float *scores, int tags, const float *extra, int stride)
{
    Choice best = {};
    for (int tag = 0; tag < tags; tag++) {
        float score = scores[tag] + (extra ? extra[tag * stride] : 0);
        best = tag == 0 || score > best.score ? Choice{score, tag} : best;
    }
    return best;
}

__global__ void __launch_bounds__(BLOCK_THREADS) viterbi_kernel(const __grid_constant__ pfg_viterbi search)
{
    await_earlier_kernels();
    const pfg_tagged_sequence own = search.sequences[blockIdx.x];
    int tags = search.tags;
    const float *emissions = search.emissions + own.first_row * tags;
    int32_t *came_from = search.came_from + own.first_row * tags;
    auto scores_after = [&](int64_t t) { return reinterpret_cast<float *>(shared_memory) + t % 2 * tags; };
    int64_t steps = own.length ? own.length : search.scores_empty_sequences;
    for (int64_t t = 0; t < steps; t++) {
        for (int tag = threadIdx.x; tag < tags; tag += BLOCK_THREADS) {
            Choice before = t > 0 ? best_tag(scores_after(t - 1), tags, search.moves + tag, tags)
                                  : Choice{search.start ? search.start[tag] : 0, 0};
            came_from[t * tags + tag] = before.tag;
            scores_after(t)[tag] = before.score + emissions[t * tags + tag];
        }
        __syncthreads();
    }
    if (threadIdx.x > 0)
        return;
    Choice last =
        steps ? best_tag(scores_after(steps - 1), tags, own.length ? search.stop : nullptr, 1) : Choice{};
    if (search.scores)
        search.scores[blockIdx.x] = last.score;
    for (int64_t t = own.length - 1, tag = last.tag; t >= 0; tag = came_from[t-- * tags + tag])
        search.paths[own.first_in_paths + t] = tag;
}

} // namespace pfg

void pfg_decode_paths(pfg_queue *queue, const pfg_viterbi *search)
{
    using namespace pfg;
    if (is_countable(queue, search->count))
        launch<viterbi_kernel>(
            queue, {uint32_t(search->count), BLOCK_THREADS, 2 * search->tags * sizeof(float)}, *search);
}
