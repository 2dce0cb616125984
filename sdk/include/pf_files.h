/* pf_files.h: more about loading and saving than pf.h has. C11, and valid C++.
 *
 * The host provides this extension, since ABI 1.1. The rules at the top of pf.h hold here too. */
#ifndef PF_FILES_H
#define PF_FILES_H

#include "pf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PF_FILES_EXTENSION "pf.files/1"

/* The files that hold a model. */
typedef struct {
    const char *format;  /* its name; NULL for a graph that was not read from a file */
    const char *graph;   /* a path, or NULL likewise */
    const char *weights; /* a path; NULL unless exactly one file holds them */
    size_t graph_bytes, weight_bytes;
} pf_model_files;

/* A file that a graph was read from. */
typedef struct {
    const char *path;
    pf_bytes content;
    bool is_current; /* the path still leads to this file, and nothing has written to it */
} pf_mapped_file;

/* What pf_peek found. All of it lives until the visitor returns. */
typedef struct {
    pf_bytes content;        /* `at` is NULL if the file cannot be read */
    const char *format;      /* that recognises the content, or NULL */
    const char *weight_file; /* what the format's `weight_file` gives, or NULL */
    bool complete;           /* the reader was called, and succeeded */
} pf_peeked;

typedef void (*pf_peek_fn)(pf_ctx *cx, void *arg, const pf_peeked *file);

/* What a command that runs nothing may ask of pf_load. */
enum {
    /* An op whose operands' shapes do not fit is no error: its results' shapes are unknown. The first such op
     * gets a warning on stderr. If the next model that is loaded has none, the flag is cleared. */
    PF_LOAD_DESPITE_SHAPES = 1,
    /* A format that computes its weights may leave them without elements. It then sets the graph's note
     * PF_WEIGHTS_SKIPPED. */
    PF_LOAD_WITHOUT_WEIGHTS = 2
};
#define PF_WEIGHTS_SKIPPED "weights_skipped"

/* Slots are appended, never moved or removed. Call them as declared below. */
typedef struct {
    uint32_t size;
    void (*map_in_place)(pf_ctx *cx);
    const pf_model_files *(*source)(pf_ctx *cx);
    const char *(*format_for_path)(pf_ctx *cx, const char *path);
    pf_status (*expect_writer)(pf_ctx *cx, const char *path);
    bool (*is_graph_file)(pf_ctx *cx, const char *path);
    const pf_model_files *(*save_with_sidecars)(pf_ctx *cx, const char *path);
    bool (*end_files_despite_error)(pf_ctx *cx);
    const char *(*read_json_file)(pf_ctx *cx, const char *path, const char *version_key, int newest,
                                  const char *const *keys);
    const pf_mapped_file *(*mapped_file_at)(pf_ctx *cx, size_t index);
    pf_status (*peek)(pf_ctx *cx, const char *path, bool read, pf_peek_fn visit, void *arg);
    bool (*names_weight_file)(pf_ctx *cx, const char *format);
    const char *(*output_path)(pf_ctx *cx, const char *output, const char *reader);
    unsigned (*add_load_flags)(pf_ctx *cx, unsigned flags);
} pf_files_api;

// clang-format off

static inline const pf_files_api *pf_files_api_of(pf_ctx *cx)
    { return (const pf_files_api *)pf_extension(cx, PF_FILES_EXTENSION); }

/* From now on pf_load maps a model's files without making a private copy. That saves time and memory, but the
 * host fails if a file is changed while its graph is open. It suits a short command, and not a server. */
static inline void pf_map_files_in_place(pf_ctx *cx) { pf_files_api_of(cx)->map_in_place(cx); }
/* From now on these PF_LOAD_ flags hold too. Gives all that do. */
static inline unsigned pf_add_load_flags(pf_ctx *cx, unsigned flags) { return pf_files_api_of(cx)->add_load_flags(cx, flags); }
/* The files that the current graph was read from. Never NULL. */
static inline const pf_model_files *pf_source_files(pf_ctx *cx) { return pf_files_api_of(cx)->source(cx); }
/* The same files one by one, the graph's own first, and then NULL. Scratch. */
static inline const pf_mapped_file *pf_mapped_file_at(pf_ctx *cx, size_t index)
    { return pf_files_api_of(cx)->mapped_file_at(cx, index); }

/* The name of the format that a file's name stands for, or NULL. It lives as long as the host. */
static inline const char *pf_format_for_path(pf_ctx *cx, const char *path)
    { return pf_files_api_of(cx)->format_for_path(cx, path); }
/* The file that `-o OUTPUT` stands for. That is `output` itself, unless it is a folder, ends in a slash, or has
 * no extension and is no format's file name. The current graph then keeps its name in that folder, with the
 * extension of the format that the target `reader` takes, unless that is NULL. Scratch. */
static inline const char *pf_output_path(pf_ctx *cx, const char *output, const char *reader)
    { return pf_files_api_of(cx)->output_path(cx, output, reader); }
/* Fails, as pf_save would, unless a format writes files of that name. */
static inline pf_status pf_expect_writer(pf_ctx *cx, const char *path) { return pf_files_api_of(cx)->expect_writer(cx, path); }
/* Whether some format recognises the file's content. */
static inline bool pf_is_graph_file(pf_ctx *cx, const char *path) { return pf_files_api_of(cx)->is_graph_file(cx, path); }
/* Whether the format's graph files name their weight files: that is, whether it has a `weight_file`. */
static inline bool pf_format_names_weight_file(pf_ctx *cx, const char *format)
    { return pf_files_api_of(cx)->names_weight_file(cx, format); }
/* Calls `visit` on a file, unless it is not a regular one, with a scratch graph current. If `read`, that graph
 * holds as much as the format's reader could read, unverified. Errors in reading are dropped, and those of `visit`
 * stay. Unlike pf_load, it may be used while files are being written. */
static inline pf_status pf_peek(pf_ctx *cx, const char *path, bool read, pf_peek_fn visit, void *arg)
    { return pf_files_api_of(cx)->peek(cx, path, read, visit, arg); }

/* As pf_save, and copies the model's sidecar files, such as its inference.yml, in the same atomic write. Gives
 * what the format wrote. Scratch, and NULL on failure. */
static inline const pf_model_files *pf_save_with_sidecars(pf_ctx *cx, const char *path)
    { return pf_files_api_of(cx)->save_with_sidecars(cx, path); }
/* As the outermost pf_end_files, but keeps the files although the context has failed: for what a run had computed
 * before it failed. Call it only if every write succeeded. Returns whether they were kept; the error stays. */
static inline bool pf_end_files_despite_error(pf_ctx *cx) { return pf_files_api_of(cx)->end_files_despite_error(cx); }

/* Checks a JSON file as the host checks pipelines, and gives its text. It must hold an object with no other
 * members than `keys`, which ends in NULL, and with a version from 1 to `newest` under `version_key`. NULL `keys`
 * allows any members. Errors do not name the file. Scratch, and NULL on failure. */
static inline const char *pf_read_json_file(pf_ctx *cx, const char *path, const char *version_key, int newest, const char *const *keys)
    { return pf_files_api_of(cx)->read_json_file(cx, path, version_key, newest, keys); }

// clang-format on

#ifdef __cplusplus
}
#endif
#endif
