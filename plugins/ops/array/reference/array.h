/* A tensor array is one buffer, with a record for each element at the front and the elements' data at the
 * back. The executor therefore shares and releases it like a tensor, and an append in place takes constant
 * time. */
#ifndef CPU_ARRAY_ARRAY_H
#define CPU_ARRAY_ARRAY_H

#include <pf.h>

typedef struct {
    size_t len, size, bytes_from;
    pf_tensor elements[]; /* an element that was never written has no dtype */
} array;

/* Sets result 0 to an array of the elements `first` to `end` of another, with spare capacity. Returns NULL on
 * failure. */
array *copy_array(pf_ctx *cx, pf_call *call, const array *from, size_t first, size_t end, size_t spare);
/* The number of free bytes that an array needs for `x` to be written at `index`. */
size_t bytes_needed(const array *in, size_t index, const pf_tensor *x);
bool has_capacity(const array *in, size_t needed);
void put_element(array *in, size_t index, const pf_tensor *x);

/* sentences.c */
pf_status run_beam_search_decode(pf_ctx *cx, pf_call *call);

#endif
