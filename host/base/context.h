/* The host's side of a pf_ctx, and allocation that fails the context instead of the process. */
#ifndef HOST_CONTEXT_H
#define HOST_CONTEXT_H

#include "base/arena.h"

#include <pf.h>
#include <stdlib.h>

/* A growing array. Zeroed is empty; free(list.at) releases it. */
#define LIST(type)                                         \
    struct {                                               \
        type *at; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t len, capacity;                              \
    }
/* Appends an item. False, with the context failed, when out of memory. */
#define PUSH(cx, list, ...)                                                                 \
    (((list).len < (list).capacity ||                                                       \
      list_reserve(cx, &(list).at, &(list).capacity, (list).len + 1, sizeof *(list).at)) && \
     ((list).at[(list).len++] = (__VA_ARGS__), true))

typedef LIST(uint32_t) id_list;

typedef struct {
    pf_ctx sdk;
    bool failed;
    bool out_of_memory; /* the failure is a lack of memory */
    char error[4096];
    char skip_reason[256];
    arena scratch;

    struct registry *registry;
    /* Installed by the registry. NULL for an op that no usable plugin defines. */
    const pf_schema *(*find_schema)(pf_ctx *cx, const char *op);
    struct graph *graph;              /* what the SDK's calls act on */
    const struct pipeline_step *step; /* the pass being run */
    pf_op current_op;                 /* that a plugin was called for; for crash reports */
    void *user_data;                  /* of the callback that is running */
    struct session *session;          /* the session being planned or run */
    bool ports_on_device;             /* during pf_runner_run_on_device */
    const struct pf_plan *preparing;  /* the plan whose device is being opened, or whose passes are running */
    struct staging *staging;          /* the files being written */
    unsigned open_file_sets;          /* begun and not ended */
    bool writing;                     /* a format's writer is running */
    unsigned trials; /* calls under way that write no file, and so may take errors while files are staged */
    unsigned load_flags; /* see pf_files.h */
    bool warned_of_shapes;
    bool maps_in_place;          /* a short command is running, so files need no private copies */
    pf_words plugin_folders;     /* that it was opened with */
    LIST(struct graph *) graphs; /* by handle; NULL once closed */
    LIST(struct session *) sessions;
    /* Says what a file that is no JSON seems to be instead, or gives NULL. Set once the plugins are known. */
    const char *(*wrong_kind_of)(pf_ctx *cx, pf_bytes content);
} context;

static inline context *host(pf_ctx *cx)
{
    return (context *)cx;
}

/* Forgets the error of an attempt that has a fallback. An out-of-memory error stays, since the fallback would
 * silently change results. */
void clear_error(pf_ctx *cx);
/* Forgets any error, before a new task. */
void reset_error(pf_ctx *cx);

/* Each returns NULL, with the context failed, when out of memory. */
void *checked(pf_ctx *cx, void *memory);
void *heap_alloc(pf_ctx *cx, size_t count, size_t size);
/* A zero byte follows the copy. */
void *arena_copy(pf_ctx *cx, arena *memory, const void *bytes, size_t size);
char *arena_string(pf_ctx *cx, arena *memory, const char *text);

/* Fails with the reason that a call of the C library left. */
pf_status fail_by_errno(pf_ctx *cx);

bool list_reserve(pf_ctx *cx, void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Sets what pf_user_data gives, and returns what it gave before. */
void *swap_user_data(pf_ctx *cx, void *data);
/* Calls a plugin, and then frees the scratch memory that it used. */
pf_status call_on_op(pf_ctx *cx, pf_op_fn function, void *user_data, pf_op op);

#endif
