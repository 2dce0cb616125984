/* Losses over rows of class scores. */
#ifndef PFK_CLASSES_H
#define PFK_CLASSES_H

#include "common/view.h"

typedef enum { PFK_PROBABILITIES, PFK_LOG_PROBABILITIES, PFK_LOGITS } pfk_scores;

typedef struct {
    pfk_scores scores;
    bool soft;       /* a row of labels is a distribution, not one class */
    int64_t ignored; /* a class whose loss is 0 */
    pfk_row weights; /* one for each class, or none if it has no data */
} pfk_ref_classes;

/* Puts the cross entropy of each row of x in that row of `losses`, and adds up the weights of the classes
 * met. False if a class is out of range. */
bool pfk_ref_cross_entropy(const pfk_ref_classes *classes, pfk_view x, pfk_view labels, pfk_view losses,
                           double *total_weight);

#endif
