/* Makes every type of the SDK reachable from one symbol, for abidiff. Built with each ABI's headers. */
#include <pf_cuda.h>
#include <pf_host.h>

typedef struct {
    pf_ctx *cx;
    pf_cuda *cuda;
    pf_cuda_gpu *gpu;
#ifdef EXPORTED
    EXPORTED
#endif
} everything;

PF_EXPORT void reach(const everything *all)
{
    (void)all;
}
