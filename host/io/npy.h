/* NumPy's .npy files. */
#ifndef HOST_NPY_H
#define HOST_NPY_H

#include <pf.h>

/* Versions 1 to 3, in either byte order and either element order. The elements are scratch. */
pf_status read_npy(pf_ctx *cx, const char *path, pf_tensor *tensor);
/* Through pf_create_file. */
pf_status write_npy(pf_ctx *cx, const char *path, const pf_tensor *tensor);

#endif
