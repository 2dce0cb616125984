/* The methods that call cuBLASLt and cuDNN. Those are large, so each is opened only when it is needed. */
#ifndef PFG_LIBRARIES_CUH
#define PFG_LIBRARIES_CUH

#include "cuda/conv_matmul.h"

#include <dlfcn.h>
#include <stdio.h>

#define PFG_TEXT_OF(number) #number
#ifdef PFG_MOCK_LIBRARY
#define PFG_LIBRARY_FILE(name, major) PFG_MOCK_LIBRARY
#else
#define PFG_LIBRARY_FILE(name, major) "lib" name ".so." PFG_TEXT_OF(major)
#endif

namespace pfg
{

struct Cublaslt;
struct Cudnn;

/* A library that stays loaded. */
struct Library {
    void *opened;
    char problem[256] = ""; /* why it cannot be used */
    size_t version = 0;
    bool started = false;

    explicit Library(const char *name) : opened(dlopen(name, RTLD_NOW | RTLD_LOCAL))
    {
        if (!opened)
            note(dlerror());
    }

    void note(const char *text)
    {
        if (!*problem)
            snprintf(problem, sizeof problem, "%s", text);
    }

    template <class F> void find(F *&function, const char *name)
    {
        function = opened ? reinterpret_cast<F *>(dlsym(opened, name)) : nullptr;
        if (opened && !function)
            note(dlerror());
    }

    pfg_library_state state() const
    {
        return {version, *problem ? problem : nullptr};
    }
};

/* As pfg_buffers, with factors of the type that the method multiplies in. So is cuDNN's result. */
struct LibraryBuffers {
    const void *x, *weights;
    const float *bias, *residual;
    void *out, *workspace;
};

/* Row-major: for each of the batch, [rows][columns] = a times b + residual + bias, and then perhaps an
 * activation. */
struct LtMatmul {
    struct Factor {
        bool transposed;
        int64_t row_stride, batch_stride; /* as it is stored */
    } a, b;
    int64_t batch, rows, columns, depth;
    bool has_bias, has_residual;
    pfk_activation activation;
};

constexpr int CUBLASLT_VARIANTS = 4; /* its own first choices */
pfg_library_state cublaslt_state(pfg_libraries *libraries);
bool plan_cublaslt(const pfg_queue *queue, pfg_libraries *libraries, const LtMatmul &lt_matmul,
                   pfg_method *method);
void run_cublaslt(pfg_queue *queue, pfg_libraries *libraries, const LtMatmul &lt_matmul,
                  const pfg_method &method, const LibraryBuffers &buffers);
void close_cublaslt(Cublaslt *library);

/* A variant is an algorithm. Where cudnn_fuses, it adds the bias and the residual, and applies a relu. */
constexpr int CUDNN_VARIANTS = 2;
pfg_library_state cudnn_state(pfg_libraries *libraries);
bool cudnn_fuses(const pfg_conv &conv, const pfg_method &method);
bool plan_cudnn(const pfg_queue *queue, pfg_libraries *libraries, const pfg_conv &conv, pfg_method *method);
void run_cudnn(pfg_queue *queue, pfg_libraries *libraries, const pfg_conv &conv, const pfg_method &method,
               const LibraryBuffers &buffers);
void close_cudnn(Cudnn *library);

} // namespace pfg

struct pfg_libraries {
    pfg::Cublaslt *cublaslt;
    pfg::Cudnn *cudnn;
};

#endif
