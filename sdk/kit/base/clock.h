/* A steady clock. */
#ifndef PF_KIT_CLOCK_H
#define PF_KIT_CLOCK_H

#include <time.h>

/* Milliseconds since an arbitrary moment. */
static inline double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#endif
