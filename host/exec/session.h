/* A session: a private copy of a graph, with a lowering for each op and the moment at which each value dies.
 */
#ifndef HOST_SESSION_H
#define HOST_SESSION_H

#include "exec/memory.h"
#include "exec/threads.h"
#include "ir/graph.h"

typedef enum { STEP_NOTHING, STEP_KERNEL, STEP_IF, STEP_WHILE } step_kind;

typedef struct {
    step_kind kind;
    const pf_lowering *lowering;
    bool on_device;  /* in memory that the processor cannot use */
    const char *why; /* it is there, or is not */
    pf_call call;
    pf_tensor *operands; /* call.in, for writing; their types are those of the last run */
    pf_type *inferred;   /* the results' types, as inference left them */
    bool created, shaped;
    bool reads_elements;        /* its shapes depend on a computed operand, so they are found on every run */
    size_t shapings, runs;      /* how often its shapes were found, and how often it ran */
    LIST(max_align_t) settings; /* the elements that its `on_host` operands had last */
    struct stretch *stretches;  /* recordings that begin with this step */
    bool entered;               /* a block's first step: the block has run */
    id_list deaths;             /* values that nothing reads after this step */
    id_list unread;             /* a block's first step: values that die as the block is entered */
    id_list handed_over;        /* a loop: values that die once it has started from them */
} step;

/* Where a value's elements are. It is copied to the other side when first needed there, and then has both.
 * Each holds a reference to its memory. */
typedef struct {
    void *host, *device;
    uint32_t constant; /* the constant that has these elements, if any; its copies outlive the run */
} homes;

typedef struct {
    size_t uploads, downloads, uploaded_bytes, downloaded_bytes, constant_bytes, waits, replays, replayed_ops;
} traffic;

typedef struct session {
    graph *graph; /* while running, its values have their exact types */
    pf_run_options options;
    const bool *on_reference; /* by op, in a session that runs its graph as stored; else NULL */
    const pf_device *device;
    void *opened;       /* what the device's `open` made */
    unsigned opened_at; /* a fork_depth */
    thread_pool *threads;
    memory_pool memory;                   /* that the processor can use */
    memory_pool device_memory, constants; /* that it cannot */
    memory_pool kept;                     /* by lowerings, for what they pack */
    arena plan;
    step *steps; /* by op */
    size_t step_count;
    homes *homes;     /* by value */
    pf_ints *offsets; /* by value */
    id_list inputs, outputs;
    pf_type *input_types;
    step *shaping;     /* the step whose shapes are being found */
    arena set_offsets; /* until the next run */

    id_list held_back;                  /* steps that have their memory, and are not queued yet */
    uint32_t first_queued, last_queued; /* steps, since the last wait */
    bool downloading;
    bool blamed;        /* the error names its op already */
    uint32_t failed_op; /* whose kernel stopped the last run, or 0 */
    double deadline_ms;
    traffic counted; /* in the last run */
} session;

static inline bool has_own_memory(const pf_device *device)
{
    return device->upload != NULL;
}

/* Whether one of a lowering's sets of operands has operand i of `count`. */
static inline bool has_operand(uint32_t set, size_t i, size_t count)
{
    return (i < 31 && (set >> i & 1)) || (i + 1 == count && (set & PF_LAST_OPERAND));
}

typedef struct {
    const char *op, *reason;
    size_t count;
} missing_op;
typedef LIST(missing_op) missing_ops;

/* session.c */
/* The device of a name such as "cuda" or "cuda:1"; NULL is the CPU. `index` may be NULL. */
const pf_device *find_device(pf_ctx *cx, const char *name, unsigned *index);
/* A session that has its passes run and its ops placed, but no device open. It is for reports only. */
session *session_preview(pf_ctx *cx, const pf_run_options *options);
/* A session that runs no pass. Each op has its best lowering, or its reference one where `on_reference`,
 * which is by op, says so. */
pf_session session_open_as_stored(pf_ctx *cx, const pf_run_options *options, const bool *on_reference);
session *find_session(pf_ctx *cx, pf_session handle);
void session_free(session *s);

/* select.c */
/* A device's best lowering that accepts an op, or NULL with the reason in the context's skip_reason. */
const pf_lowering *best_lowering(pf_ctx *cx, const char *device, pf_op op, bool reference);
/* The same, or else the CPU's; skip_reason then says why the device has none. */
const pf_lowering *select_lowering(pf_ctx *cx, const pf_device *device, pf_op op, bool reference);
/* Counts an op that select_lowering has just found nothing for. The reason is scratch. */
void note_missing(pf_ctx *cx, missing_ops *missing, pf_op op);

/* placement.c */
/* Gives each op its step. One that nothing can run keeps STEP_NOTHING, and is added to `missing`. */
pf_status place_ops(pf_ctx *cx, session *s, missing_ops *missing);
typedef enum { READ_NOWHERE, READ_ON_HOST, READ_ON_DEVICE, PASSED_ON } reading;
/* What an op does with an operand's elements. */
reading reading_of(const session *s, uint32_t op, size_t operand);

/* fewer_copies.c */
void spare_copies(pf_ctx *cx, session *s);

/* plan.c */
pf_status plan_session(pf_ctx *cx, session *s);

/* deaths.c */
void plan_deaths(pf_ctx *cx, session *s);

/* homes.c. Those that give elements give NULL on failure. */
void *elements_on_device(pf_ctx *cx, session *s, uint32_t value);
/* They may still be on their way, until finish_downloads. */
void *request_on_host(pf_ctx *cx, session *s, uint32_t value);
pf_status finish_downloads(pf_ctx *cx, session *s);
void *elements_on_host(pf_ctx *cx, session *s, uint32_t value);
/* The value takes over the references to the memory. */
void bind_value(session *s, uint32_t value, const pf_type *type, homes at, pf_ints offsets);
/* Binds a value to another's elements, with references of its own. */
void share_value(session *s, uint32_t value, const pf_type *type, uint32_t source);
void drop_value(session *s, uint32_t value);

/* queue.c */
/* Runs a device's step now, or holds it back to be replayed with its neighbours. */
pf_status queue_step(pf_ctx *cx, session *s, step *kernel, bool may_wait);
pf_status queue_held_back(pf_ctx *cx, session *s);
/* Works even if the context has failed, but then drops what was held back. */
pf_status wait_for_device(pf_ctx *cx, session *s);
void forget_stretches(session *s, step *first);

/* kernel.c */
pf_status prepare_step(pf_ctx *cx, arena *memory, step *made, pf_op op, const pf_lowering *lowering);
pf_status call_lowering(pf_ctx *cx, pf_call_fn function, pf_call *call);
void destroy_step(step *made);
pf_status run_kernel(pf_ctx *cx, session *s, step *kernel);

/* results.c */
memory_pool *pool_of(session *s, const step *kernel);
void give_memory(pf_ctx *cx, session *s, step *kernel);
/* For a lowering without `run`: gives result 0 the elements of operand 0, wherever they are. */
pf_status make_view(pf_ctx *cx, session *s, step *kernel);
pf_status check_offsets(pf_ctx *cx, const pf_tensor *tensor);

/* run.c */
pf_status run_session(pf_ctx *cx, session *s, const pf_tensor *inputs, pf_tensor *outputs);

#endif
