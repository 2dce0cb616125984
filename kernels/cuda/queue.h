/* What every GPU kernel is given. Kernels only queue work, and take float32 unless they take views. */
#ifndef PFG_QUEUE_H
#define PFG_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first index out of range. `culprit` is 0 until there is one. */
typedef struct {
    uint32_t culprit;
    int64_t index, size;
} pfg_fault;

typedef struct {
    struct CUstream_st *stream;
    int capability, multiprocessors;
    bool tf32;
    pfg_fault *fault;
    uint32_t culprit;  /* what to put there */
    const char *error; /* of the first launch that failed; later ones do nothing */
} pfg_queue;

#endif
