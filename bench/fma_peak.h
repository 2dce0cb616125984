/* Measures how fast one core can multiply and add. */
#ifndef BENCH_FMA_PEAK_H
#define BENCH_FMA_PEAK_H

/* GFLOP/s over a fraction of a millisecond, in an instruction set that the CPU has. */
double fma_peak(const char *isa);

#endif
