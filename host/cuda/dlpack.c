/* Copies tensors into DLPack tensors, whose memory outlives the session. */
#include "cuda/gpu.h"

#include <pf_host.h>
#include <stdatomic.h>

/* DLPack's layout. */
typedef struct DLManagedTensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
} managed_tensor;

enum { DL_CUDA = 2 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL, DL_NONE };

typedef struct {
    managed_tensor tensor;
    atomic_size_t references;
    int64_t dims[PF_MAX_RANK], strides[PF_MAX_RANK];
    driver calls;
    cu_context primary;
} exported;

static uint8_t code_of(pf_dtype dtype)
{
    static const uint8_t CODES[] = {
        [PF_NO_DTYPE] = DL_NONE, [PF_BOOL] = DL_BOOL, [PF_I8] = DL_INT,      [PF_U8] = DL_UINT,
        [PF_I16] = DL_INT,       [PF_U16] = DL_UINT,  [PF_I32] = DL_INT,     [PF_U32] = DL_UINT,
        [PF_I64] = DL_INT,       [PF_U64] = DL_UINT,  [PF_F16] = DL_FLOAT,   [PF_BF16] = DL_BFLOAT,
        [PF_F32] = DL_FLOAT,     [PF_F64] = DL_FLOAT, [PF_C64] = DL_COMPLEX, [PF_C128] = DL_COMPLEX};
    return (size_t)dtype < PF_COUNT(CODES) ? CODES[dtype] : DL_NONE;
}

static void release(managed_tensor *tensor)
{
    exported *self = (exported *)tensor;
    if (--self->references)
        return;
    self->calls.cuCtxPushCurrent_v2(self->primary);
    self->calls.cuMemFree_v2((uintptr_t)tensor->data);
    self->calls.cuCtxPopCurrent_v2(&(cu_context){0});
    free(self);
}

void pf_dlpack_retain(managed_tensor *tensor)
{
    ((exported *)tensor)->references++;
}

managed_tensor *gpu_export(pf_ctx *cx, void *device, const pf_tensor *tensor)
{
    IN_GPU_CONTEXT(g, device);
    const pf_type *type = &tensor->type;
    size_t size = pf_byte_count(type);
    if (type->kind != PF_TENSOR || code_of(type->dtype) == DL_NONE)
        pf_fail(cx, "DLPack has no type for %s", pf_type_text(cx, *type));
    exported *self = pf_check(cx) ? NULL : heap_alloc(cx, 1, sizeof *self);
    void *memory = self ? checked(cx, gpu_allocate(cx, g, size ? size : 1)) : NULL;
    if (!memory) {
        free(self);
        return NULL;
    }
    *self = (exported){{memory, DL_CUDA, g->device, type->rank, code_of(type->dtype),
                        (uint8_t)(8 * pf_dtype_size(type->dtype)), 1, self->dims, self->strides,
                        .deleter = release},
                       1,
                       .calls = g->calls,
                       .primary = g->primary};
    for (int64_t axis = type->rank, stride = 1; axis--; stride *= type->dims[axis]) {
        self->dims[axis] = type->dims[axis];
        self->strides[axis] = stride;
    }
    if (size)
        gpu_copy_in(cx, g, memory, tensor->data, size);
    if (!gpu_wait(cx, g, &(pf_op){0}))
        return &self->tensor;
    release(&self->tensor);
    return NULL;
}
