/* One tensor in a weight file: two versions, sequence offsets, a protobuf description, and the elements. */
#ifndef PF_KIT_PADDLE_STREAM_H
#define PF_KIT_PADDLE_STREAM_H

#include <pf.h>

/* Reads the tensor at the start of `rest`, and moves `rest` past it. Its elements stay where they are. */
pf_status read_stream(pf_ctx *cx, pf_bytes *rest, pf_type *type, const void **elements);
/* Through pf_write. */
pf_status write_stream(pf_ctx *cx, pf_value constant);

#endif
