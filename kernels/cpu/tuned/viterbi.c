/* Each step is a max-plus product of the scores and the transitions. */
#include "cpu/tuned/viterbi.h"

#include "cpu/tuned/internal/isa.h"

size_t pfk_viterbi_workspace_size(size_t steps, size_t tags)
{
    return (2 + steps) * tags * sizeof(float);
}

float pfk_viterbi(const pfk_cpu *cpu, const pfk_transitions *transitions, size_t steps,
                  const float *emissions, int64_t *path, void *workspace)
{
    size_t tags = transitions->tags;
    float *scores = workspace, *before = scores + tags, *came_from = before + tags, total = 0;
    for (size_t tag = 0; tag < tags; tag++)
        before[tag] = transitions->start ? transitions->start[tag] : 0;
    for (size_t t = 0; t < steps; t++) {
        if (t)
            cpu->isa->max_plus(tags, scores, transitions->moves, before, came_from + t * tags);
        for (size_t tag = 0; tag < tags; tag++)
            scores[tag] = before[tag] + emissions[t * tags + tag];
    }
    for (size_t tag = 0; tag < tags; tag++) {
        float score = scores[tag] + (transitions->stop ? transitions->stop[tag] : 0);
        if (tag == 0 || score > total) {
            total = score;
            path[steps - 1] = (int64_t)tag;
        }
    }
    for (size_t t = steps - 1; t > 0; t--)
        path[t - 1] = (int64_t)came_from[t * tags + (size_t)path[t]];
    return total;
}
