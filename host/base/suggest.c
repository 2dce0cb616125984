/* The nearest name by edit distance. */
#include "base/suggest.h"

#include "base/api.h"

#include <ctype.h>

enum { LONGEST_COMPARED = 64 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1], width = strnlen(b, LONGEST_COMPARED);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = smaller(replaced, smaller(row[j], row[j + 1]) + 1);
        }
    }
    return row[width];
}

void consider_candidate(suggestion *best, const char *candidate)
{
    size_t distance = edit_distance(best->typed, candidate);
    if (!best->nearest || distance < best->distance) {
        best->nearest = candidate;
        best->distance = distance;
    }
}

pf_status fail_unknown(pf_ctx *cx, const char *kind, const suggestion *best)
{
    if (!best->nearest)
        return pf_fail(cx, "no %s named '%s'; there are none", kind, best->typed);
    return pf_fail(cx, "no %s named '%s'; did you mean '%s'?", kind, best->typed, best->nearest);
}

pf_status sdk_fail_unknown(pf_ctx *cx, const char *kind, const char *typed, pf_words known)
{
    suggestion best = {.typed = typed};
    for (size_t i = 0; i < known.len; i++)
        consider_candidate(&best, known.at[i]);
    return fail_unknown(cx, kind, &best);
}
