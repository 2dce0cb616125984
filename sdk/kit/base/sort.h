/* Sorts numbers, for medians and quartiles. */
#ifndef PF_KIT_SORT_H
#define PF_KIT_SORT_H

#include <stdlib.h>

static inline int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline void sort_doubles(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_doubles);
}

#endif
