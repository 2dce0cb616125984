/* What every GPU kernel is given. Kernels only queue work, and take float32 unless they take views. */
#ifndef PFG_QUEUE_H
#define PFG_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first fault in the data. `culprit` is 0 until there is one. */
typedef struct {
    uint32_t culprit;
    int64_t index, size;
    const char *problem; /* in the host's memory; NULL if an index is out of range */
} pfg_fault;

enum { PFG_SCRATCH_SIZE = 32 << 10 };

typedef struct {
    struct CUstream_st *stream;
    int capability, multiprocessors;
    bool tf32;
    pfg_fault *fault;
    uint32_t culprit;  /* what to put there */
    void *scratch;     /* in the GPU's memory, for partial results within one call */
    const char *error; /* of the first launch that failed; later ones do nothing */
} pfg_queue;

#endif
