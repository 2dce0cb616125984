/* Paddle keeps a loss finite by bounding each log probability, and so does this. */
#include "cpu/reference/classes.h"

#include <math.h>

#define LEAST_LOG (-1e20)
#define LEAST_SHIFTED_LOGIT (-64.0)

/* A row of scores, with what turns logits into log probabilities. */
typedef struct {
    pfk_row row;
    pfk_scores scores;
    double largest, log_total;
} distribution;

static double shifted_logit(const distribution *d, int64_t i)
{
    double shifted = pfk_load(d->row, i) - d->largest;
    return shifted < LEAST_SHIFTED_LOGIT ? LEAST_SHIFTED_LOGIT : shifted;
}

static distribution distribution_of(pfk_row row, pfk_scores scores)
{
    distribution d = {row, scores, -INFINITY, 0};
    if (scores != PFK_LOGITS)
        return d;
    double total = 0;
    for (int64_t i = 0; i < row.length; i++)
        d.largest = fmax(d.largest, pfk_load(row, i));
    for (int64_t i = 0; i < row.length; i++)
        total += exp(shifted_logit(&d, i));
    d.log_total = log(total);
    return d;
}

static double log_probability(const distribution *d, int64_t i)
{
    if (d->scores == PFK_LOGITS)
        return shifted_logit(d, i) - d->log_total;
    double score = pfk_load(d->row, i);
    return d->scores == PFK_LOG_PROBABILITIES ? score : score == 0 ? LEAST_LOG : log(score);
}

bool pfk_ref_cross_entropy(const pfk_ref_classes *classes, pfk_view x, pfk_view labels, pfk_view losses,
                           double *total_weight)
{
    for (int64_t r = 0; r < pfk_view_row_count(&losses); r++) {
        distribution d = distribution_of(pfk_view_row(&x, r), classes->scores);
        pfk_row label = pfk_view_row(&labels, r);
        double loss = 0;
        for (int64_t i = 0; classes->soft && i < label.length; i++)
            loss -= pfk_load(label, i) * log_probability(&d, i);
        int64_t chosen = classes->soft ? classes->ignored : pfk_load_int(label, 0);
        if (chosen != classes->ignored) {
            if (chosen < 0 || chosen >= d.row.length)
                return false;
            double weight = classes->weights.at ? pfk_load(classes->weights, chosen) : 1;
            loss = -weight * log_probability(&d, chosen);
            *total_weight += weight;
        }
        pfk_store(pfk_view_row(&losses, r), 0, loss);
    }
    return true;
}
