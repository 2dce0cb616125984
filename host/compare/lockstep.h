/* Runs two graphs side by side, and brings together the values that have the same label. */
#ifndef HOST_LOCKSTEP_H
#define HOST_LOCKSTEP_H

#include <pf.h>

/* The name that labels a value with a number, or with none. */
const char *label_for(pf_ctx *cx, size_t number);
#define NO_LABEL "#"

typedef struct {
    pf_graph graph;
    pf_run_options options;
    bool optimised;     /* by its device's passes; otherwise it runs as stored */
    bool *on_reference; /* by op of a graph that runs as stored: it leaves its tuned kernel unused */
    const pf_tensor *inputs;
    pf_session session;  /* opened by the first run, and kept, so that weights are packed once */
    const char *failure; /* set by the run: why it stopped, or NULL; scratch */
    uint32_t failed_op;  /* likewise: the op whose kernel failed, or 0 */
    bool *entered;       /* by block, set for those that ran; may be NULL */
    double work;         /* of all its runs so far */
} lane;

/* Stands for the time that a value took, in bytes, so that the same inputs give the same verdict on any
 * machine. */
static inline double work_of(const pf_tensor *value)
{
    enum { WORK_OF_AN_OP = 1024 };
    return WORK_OF_AN_OP + (double)pf_byte_count(&value->type);
}

typedef struct {
    lane first, second;
    size_t input_count, label_count, output_count;
    bool may_not_end; /* the inputs are made up, so a very long loop counts as a failure */
    /* Shown each value of the second graph with its like from the first; outputs are numbered after the
     * labels. `expected` is NULL for a value without a label. Elements of a `writable` value may be changed.
     * Returns whether to go on. */
    bool (*meet)(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected, const pf_tensor *actual,
                 bool writable);
    void *arg;
} lockstep;

/* Fails if a graph cannot be planned. A run that fails is only noted in its lane. */
pf_status run_lockstep(pf_ctx *cx, lockstep *runs);
void close_lane(pf_ctx *cx, lane *in);

#endif
