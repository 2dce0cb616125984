/* The headers in this folder define arithmetic once, for the CPU's kernels and the GPU's. C11, and C++.
 */
#ifndef PFK_ANYWHERE_H
#define PFK_ANYWHERE_H

#ifdef __CUDACC__
#define PFK_ANYWHERE static inline __host__ __device__
#else
#define PFK_ANYWHERE static inline
#endif

#endif
