/* A fused op's residual nearly always has the shape of the product that it is added to, and the kernel then
 * adds it as it goes. But sizes that were open may turn out to broadcast. The kernel must then leave out the
 * residual and the epilogue, and put the bare product in the workspace, for the device's own sum to finish.
 */
#ifndef PF_KIT_TUNED_LATE_SUM_H
#define PF_KIT_TUNED_LATE_SUM_H

#include <pf.h>

typedef struct {
    bool needed;
    size_t offset; /* of the bare product in the workspace */
    pf_type product;
} late_sum;

/* Adds room at the end of the workspace, aligned as a tensor is, and gives its offset. */
size_t extend_workspace(pf_call *call, size_t size);

bool broadcasts_residual(const pf_type *product, const pf_tensor *residual);
/* Call it from reshape once workspace_size holds what the kernel needs. */
late_sum plan_late_sum(pf_call *call, const pf_type *product, const pf_tensor *residual);
/* Where the kernel writes. */
float *product_memory(const pf_call *call, const late_sum *late);

#endif
