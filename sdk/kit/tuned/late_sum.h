/* A fused op's residual nearly always has the shape of the raw result that it is added to, and the kernel
 * then adds it as it stores. But dynamic dimensions may turn out to broadcast. The kernel must then leave out
 * the residual and the epilogue, and put the raw result in the workspace, for the device's add kernel to
 * finish.
 */
#ifndef PF_KIT_TUNED_LATE_SUM_H
#define PF_KIT_TUNED_LATE_SUM_H

#include <pf.h>

typedef struct {
    bool needed;
    size_t offset; /* of the raw result in the workspace */
    pf_type raw_result;
} late_sum;

/* Reserves bytes at the end of the workspace, aligned as a tensor is, and gives its offset. */
size_t extend_workspace(pf_call *call, size_t size);

bool broadcasts_residual(const pf_type *raw_result, const pf_tensor *residual);
/* Call it from reshape once workspace_size holds what the kernel needs. */
late_sum plan_late_sum(pf_call *call, const pf_type *raw_result, const pf_tensor *residual);
/* Where the kernel writes. */
float *raw_result_memory(const pf_call *call, const late_sum *late);

#endif
