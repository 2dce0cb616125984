/* Independent chains of multiply-adds in registers, enough of them to hide the latency. */
#include "fma_peak.h"

#include <omp.h>
#include <string.h>

enum { CHAINS = 12, STEPS = 100000 };

static volatile float factor = 0.999f, sink; /* so that the compiler can neither foresee nor drop the work */

#define PEAK_OF(name, lanes)                                                     \
    static double name(void)                                                     \
    {                                                                            \
        typedef float vec __attribute__((vector_size((lanes) * sizeof(float)))); \
        vec sums[CHAINS], k = factor - (vec){0}, total = {0};                    \
        for (int i = 0; i < CHAINS; i++)                                         \
            sums[i] = factor + (float)i - (vec){0};                              \
        double start = omp_get_wtime();                                          \
        for (int step = 0; step < STEPS; step++)                                 \
            for (int i = 0; i < CHAINS; i++)                                     \
                sums[i] = sums[i] * k + k;                                       \
        for (int i = 0; i < CHAINS; i++)                                         \
            total += sums[i];                                                    \
        for (int i = 0; i < (lanes); i++)                                        \
            sink = total[i];                                                     \
        return 2e-9 * (lanes)*CHAINS * STEPS / (omp_get_wtime() - start);        \
    }

PEAK_OF(baseline_peak, 4)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) PEAK_OF(avx2_peak, 8)
__attribute__((target("avx512f"))) PEAK_OF(avx512_peak, 16)
#endif

double fma_peak(const char *isa)
{
#ifdef __x86_64__
    if (strcmp(isa, "baseline") != 0)
        return strcmp(isa, "avx2") == 0 ? avx2_peak() : avx512_peak();
#endif
    (void)isa;
    return baseline_peak();
}
