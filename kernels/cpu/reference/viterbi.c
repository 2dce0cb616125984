/* Keeps the best score that ends in each tag, and the tag that it came from. */
#include "cpu/reference/viterbi.h"

#include <string.h>

static double sum(pfk_dtype dtype, double a, double b)
{
    return dtype == PFK_F64 ? a + b : (float)(a + b);
}

/* The tag whose score is highest once extra[tag * stride], if any, is added. */
static int64_t best_tag(const pfk_view *emissions, const double *scores, const double *extra, int64_t stride,
                        double *best)
{
    int64_t winner = 0;
    for (int64_t tag = 0; tag < emissions->dims[1]; tag++) {
        double score = sum(emissions->dtype, scores[tag], extra ? extra[tag * stride] : 0);
        if (tag == 0 || score > *best) {
            *best = score;
            winner = tag;
        }
    }
    return winner;
}

int64_t pfk_ref_viterbi_scratch(int64_t steps, int64_t tags)
{
    return (2 + steps) * tags;
}

double pfk_ref_viterbi(pfk_ref_transitions transitions, pfk_view emissions, int64_t *path, void *scratch)
{
    int64_t steps = emissions.dims[0], tags = emissions.dims[1];
    double *scores = scratch, *next = scores + tags, total = 0;
    int64_t *came_from = (int64_t *)(next + tags);
    for (int64_t t = 0; t < steps; t++) {
        pfk_row row = pfk_view_row(&emissions, t);
        for (int64_t tag = 0; tag < tags; tag++) {
            double before = transitions.start ? transitions.start[tag] : 0;
            if (t > 0)
                came_from[t * tags + tag] =
                    best_tag(&emissions, scores, transitions.moves + tag, tags, &before);
            next[tag] = sum(emissions.dtype, before, pfk_load(row, tag));
        }
        memcpy(scores, next, (size_t)tags * sizeof *scores);
    }
    path[steps - 1] = best_tag(&emissions, scores, transitions.stop, 1, &total);
    for (int64_t t = steps - 1; t > 0; t--)
        path[t - 1] = came_from[t * tags + path[t]];
    return total;
}
