/* How Paddle's files encode element types. */
#ifndef PF_KIT_PADDLE_DTYPES_H
#define PF_KIT_PADDLE_DTYPES_H

#include <pf.h>

typedef struct {
    pf_dtype dtype;
    int code;         /* in legacy files and tensor streams */
    const char *tag;  /* a PIR type */
    const char *name; /* a PIR attribute */
} paddle_dtype;

/* Each gives the row of PF_NO_DTYPE where nothing matches. */
const paddle_dtype *paddle_dtype_of(pf_dtype dtype);
const paddle_dtype *paddle_dtype_coded(int64_t code);
/* By tag or by name. */
const paddle_dtype *paddle_dtype_called(const char *text);

/* A declared type: any negative size is open. Fails above the highest rank. */
pf_type declared_type(pf_ctx *cx, pf_dtype dtype, size_t rank, const int64_t *dims);
/* The sizes as files have them, with -1 for every open one. An unknown rank is given one open axis. */
pf_type file_type_of(pf_ctx *cx, pf_value value);

#endif
