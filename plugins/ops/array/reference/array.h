/* How an array lies in memory: one buffer, with a record for each element at its front and their bytes at its
 * back. So an array is shared and dropped as a tensor is, and appending to one in place takes constant time.
 */
#ifndef CPU_ARRAY_ARRAY_H
#define CPU_ARRAY_ARRAY_H

#include <pf.h>

typedef struct {
    size_t len, size, bytes_from;
    pf_tensor elements[]; /* one that was skipped over has no dtype */
} array;

/* Gives result 0 an array of the elements `first` to `end` of another, and room to spare. NULL on failure. */
array *copy_array(pf_ctx *cx, pf_call *call, const array *from, size_t first, size_t end, size_t spare);
/* The room that writing `x` at `index` takes. */
size_t room_for(const array *in, size_t index, const pf_tensor *x);
bool has_room(const array *in, size_t needed);
void put_element(array *in, size_t index, const pf_tensor *x);

#endif
