/* pf_file_hooks.h: the extensions through which the host asks plugins about kinds of file. C11, and valid
 * C++. Since ABI 1.1. The rules at the top of pf.h hold here too.
 *
 * Only a plugin that provides one needs this header. The bundled providers are `npy`, `sidecars` and
 * `diagnosis`. Slots are appended, never moved or removed. */
#ifndef PF_FILE_HOOKS_H
#define PF_FILE_HOOKS_H

#include "pf_files.h"

/* pf_read_npy and pf_write_npy forward to this, and fail without it. */
#define PF_NPY_EXTENSION "pf.npy/1"

typedef struct {
    uint32_t size;
    pf_status (*read)(pf_ctx *cx, const char *path, pf_tensor *tensor);
    pf_status (*write)(pf_ctx *cx, const char *path, const pf_tensor *tensor); /* its type is valid */
} pf_npy_api;

/* pf_save_with_sidecars calls this after the format's writer. Without it, only the model is written. */
#define PF_SIDECARS_EXTENSION "pf.sidecars/1"

typedef struct {
    uint32_t size;
    /* Creates and removes files beside `written`, as a writer does. `unchanged` says that the graph and its
     * format are those of `source`. */
    pf_status (*write)(pf_ctx *cx, const pf_model_files *source, const pf_model_files *written,
                       bool unchanged);
} pf_sidecars_api;

/* The host asks this about a file that could not be read, to improve its error message. */
#define PF_DIAGNOSIS_EXTENSION "pf.diagnosis/1"

/* Each string is a cause with its remedy, or NULL. */
typedef struct {
    const char *wrong_kind; /* it is some other kind of file, so this replaces the reader's error */
    const char *corruption; /* it shows signs of a bad transfer, so this is added to the reader's error */
    bool is_archive;        /* that may hold the model */
} pf_diagnosis;

typedef struct {
    uint32_t size;
    /* Fills in a zeroed diagnosis. Strings may be scratch. */
    void (*diagnose)(pf_ctx *cx, pf_bytes content, pf_diagnosis *found);
} pf_diagnosis_api;

#endif
