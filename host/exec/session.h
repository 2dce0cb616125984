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
    pf_call call;
    pf_tensor *operands; /* call.in, for writing; their types are those of the last run */
    pf_type *inferred;   /* the results' types, as inference left them */
    bool created, shaped;
    bool reads_elements; /* its shapes depend on what a computed operand holds, so they are found on every run
                          */
    bool entered;        /* a block's first step: the block has run */
    id_list deaths;      /* values that nothing reads after this step */
    id_list unread;      /* a block's first step: values that die as the block is entered */
    id_list handed_over; /* a loop: values that die once it has started from them */
} step;

typedef struct session {
    graph *graph; /* while running, its values have their exact types */
    pf_run_options options;
    const pf_device *device;
    thread_pool *threads;
    memory_pool memory, constants;
    arena plan;
    step *steps; /* by op */
    size_t step_count;
    void **data;      /* by value */
    pf_ints *offsets; /* by value */
    id_list inputs, outputs;
    pf_type *input_types;
    step *shaping;     /* the step whose shapes are being found */
    arena host_copies; /* until the next run: offsets, and what was fetched from a device with memory of its
                          own */
} session;

typedef struct {
    const char *op, *reason;
    size_t count;
} missing_op;
typedef LIST(missing_op) missing_ops;

/* session.c */
void session_free(pf_ctx *cx, session *s);
/* A value's elements in the processor's memory while a step is being shaped, and otherwise NULL. */
void *running_elements(pf_ctx *cx, pf_value value);
void *host_readable(pf_ctx *cx, session *s, void *data, size_t size);

/* select.c */
/* The best lowering that accepts an op, or NULL with the reason in the context's skip_reason. */
const pf_lowering *select_lowering(pf_ctx *cx, const pf_device *device, pf_op op, bool reference);
bool needs_lowering(const op_node *op);
/* Counts an op that select_lowering has just found nothing for. The reason is scratch. */
void note_missing(pf_ctx *cx, missing_ops *missing, pf_op op);

/* plan.c */
pf_status plan_session(pf_ctx *cx, session *s);

/* deaths.c */
void plan_deaths(pf_ctx *cx, session *s);

/* kernel.c */
pf_status prepare_step(pf_ctx *cx, arena *memory, step *made, pf_op op, const pf_lowering *lowering);
pf_status call_lowering(pf_ctx *cx, pf_call_fn function, pf_call *call);
void destroy_step(step *made);
pf_status run_kernel(pf_ctx *cx, session *s, step *kernel);

/* results.c */
void give_memory(pf_ctx *cx, session *s, step *kernel);
pf_status check_offsets(pf_ctx *cx, const pf_tensor *tensor);

/* run.c */
pf_status run_session(pf_ctx *cx, session *s, const pf_tensor *inputs, pf_tensor *outputs);
/* Gives a value its tensor for this run. The value takes over one reference to the memory. */
void bind_value(session *s, uint32_t value, const pf_tensor *tensor);

#endif
