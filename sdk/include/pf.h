/* pf.h: the core of the Passforge plugin SDK. C11, and valid C++.
 *
 * A plugin is a shared object that defines PF_PLUGIN, beside a plugin.json that lists what it registers. It
 * links nothing: every call goes through the function table of the context that it is given.
 *
 * These rules hold for every call. Each call's own comment adds what is particular to it.
 *  - A call dates from ABI 1.0, unless it says "Since 1.N". A plugin that uses such a call asks for that
 *    minor version in its manifest. Nothing is moved or removed within ABI 1, so a built plugin still works.
 *  - Errors are sticky. The first one is kept in the context, later edits do nothing, and the host reports
 *    it, adding the file, pass and op. So a sequence of calls needs no check between them.
 *  - Handles are checked. A stale or invalid one fails the context; it never crashes. Id 0 means "none".
 *  - The host owns all memory. What a call returns lives as long as the graph, unless it is "scratch", which
 *    lives until the running callback returns. What a call is given is copied, unless it says "kept".
 *  - A context belongs to one thread. Tasks started by pf_parallel must not use it. One library may serve
 *    several contexts at once, so keep state in user data, a call's `state` or a device's, not in globals.
 *  - Zero the fields that you do not set. Definitions, formats, lowerings, devices, options and what the host
 *    hands out by pointer may gain fields at their ends, and a zero there keeps the old behaviour.
 */
#ifndef PF_H
#define PF_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define PF_EXPORT extern "C" __attribute__((visibility("default")))
extern "C" {
#else
#define PF_EXPORT __attribute__((visibility("default")))
#endif

#define PF_ABI_MAJOR 1
#define PF_ABI_MINOR 1

#define PF_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define PF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Defines the entry point: `PF_PLUGIN(cx) { pf_add_pattern(cx, ...); }`. Each host in a process calls it
 * once. */
#define PF_PLUGIN(cx)                        \
    PF_EXPORT void pf_plugin_init(pf_ctx *); \
    void pf_plugin_init(pf_ctx *cx) /* NOLINT(bugprone-macro-parentheses) */

/* ---- Handles and plain data ---- */

// clang-format off
typedef struct { const struct pf_api *api; } pf_ctx; /* private host state follows */
typedef struct { uint32_t id; } pf_op;               /* an id is reused only if its pass is undone; clones keep ids */
typedef struct { uint32_t id; } pf_value;
typedef struct { uint32_t id; } pf_block;
typedef struct { uint32_t id; } pf_use;              /* one operand of one op */
typedef struct { uint32_t id; } pf_graph;
typedef struct { uint32_t id; } pf_session;          /* a graph planned for a device */

typedef struct { const void *at; size_t len; } pf_bytes;
typedef struct { const int64_t *at; size_t len; } pf_ints;
typedef struct { const double *at; size_t len; } pf_floats;
typedef struct { const char **at; size_t len; } pf_words;
typedef struct { size_t first, count; } pf_range;

typedef enum { PF_OK, PF_SKIPPED, PF_FAILED } pf_status;

typedef enum {
    PF_NO_DTYPE, PF_BOOL, PF_I8, PF_U8, PF_I16, PF_U16, PF_I32, PF_U32, PF_I64, PF_U64,
    PF_F16, PF_BF16, PF_F32, PF_F64, PF_C64, PF_C128, PF_F8_E4M3, PF_F8_E5M2
} pf_dtype;
// clang-format on

typedef enum {
    PF_TENSOR,
    PF_ARRAY, /* a growing list of tensors; the rest of the type describes an element */
    PF_OPAQUE /* something that only a model format understands */
} pf_kind;

#define PF_MAX_RANK 10
#define PF_UNKNOWN (-1) /* an unknown dimension or rank; lower numbers are symbolic dimensions */

typedef struct {
    pf_kind kind;
    pf_dtype dtype;
    int rank;
    int64_t dims[PF_MAX_RANK];
    const char *layout; /* a device's name for its element order; NULL is row-major */
    const char *device; /* NULL until a device's pipeline places the value */
} pf_type;

typedef struct {
    pf_type type;
    void *data; /* dense and aligned for its elements */
    /* Paddle's LoD: the row at which each sequence starts, and then the number of rows. Usually empty. During
     * a run, a result inherits the offsets of its op's first operand that has offsets and the same number of
     * rows. */
    pf_ints offsets;
} pf_tensor;

/* Since 1.1. Sequences may be grouped by a second, outer level of offsets, which counts sequences and not
 * rows. `offsets` then holds the outer level's length, negated, and after it the outer and the inner level. A
 * lowering is given only the inner level, unless it sets `nested_offsets`. */
static inline pf_ints pf_outer_offsets(pf_ints offsets)
{
    bool nested = offsets.len && offsets.at[0] < 0 && offsets.at[0] > -(int64_t)offsets.len;
    pf_ints outer = {nested ? offsets.at + 1 : NULL, nested ? (size_t)-offsets.at[0] : 0};
    return outer;
}

static inline pf_ints pf_inner_offsets(pf_ints offsets)
{
    pf_ints outer = pf_outer_offsets(offsets), inner = offsets;
    if (outer.len) {
        inner.at = outer.at + outer.len;
        inner.len -= 1 + outer.len;
    }
    return inner;
}

typedef enum {
    PF_ATTR_NONE,
    PF_ATTR_BOOL,
    PF_ATTR_INT,
    PF_ATTR_FLOAT,
    PF_ATTR_DTYPE,
    PF_ATTR_STRING,
    PF_ATTR_INTS,
    PF_ATTR_FLOATS
} pf_attr_kind;

typedef struct {
    const char *name;
    pf_attr_kind kind;
    int64_t integer; /* bool, int and dtype */
    double real;
    const void *items; /* a string's bytes, which may include zeros, or a list's elements */
    size_t len;
} pf_attr;

/* The prefix of the value names that writers generate. Equal names with it do not imply equal values. */
#define PF_INVENTED_NAME "pf_"

/* ---- What a plugin registers ---- */

typedef pf_status (*pf_op_fn)(pf_ctx *cx, pf_op op);

enum {
    PF_OP_EFFECTS = 1,     /* kept even when its results are unused */
    PF_OP_NO_FOLD = 2,     /* never constant-folded */
    PF_OP_ELEMENTWISE = 4, /* each result element depends only on the matching (broadcast) operand elements */
    PF_OP_ARRAYS = 8,      /* its operands may be arrays; no other op is run on one */
    PF_OP_COMMUTES = 16,   /* commutative, so rules match its two operands in either order */
    PF_OP_DATA_SIZED = 32, /* its results' sizes depend on data, and are set by pf_size_result */
    /* Since 1.1. The op takes images in NCHW or NHWC, so layout passes add no transposes around it. They tell
     * it which in its attribute data_format, or else transpose all operands alike (docs/fuse_ops.md). */
    PF_OP_ANY_LAYOUT = 64,
    /* Since 1.1. The op owns a region, and computes what the region does. A region is one block, the body,
     * which takes the operands as arguments, reads no other outer value, and yields the results. The host
     * infers the op's types, so it has no `infer`. It is never folded. Passes and the executor see it as one
     * op. */
    PF_OP_REGION = 128,
    PF_OP_NEEDS_RANKS = 256 /* Since 1.1. `decompose` is called only once its operands' ranks are known */
};

typedef struct {
    const char *name;
    /* "x, bias?, rest... -> out {axis: int = -1, mode: string}". A list marked `...?` may be absent from a
     * file. Attribute kinds: bool, int, float, dtype, string, ints, floats. One without a default is
     * required. */
    const char *signature;
    /* Shape inference: checks the op and sets its results' types. The verifier calls it on partly known
     * types. The executor calls it again on exact types, and pf_known can then read every operand. */
    pf_op_fn infer;
    unsigned traits;
    const char *spellings; /* its op mappings, as "FORMAT TEXT; FORMAT TEXT" (docs/plugins.md) */
    /* For profiles: the op's multiply-adds by the direct method, at the exact types of a run. May be NULL. */
    double (*multiply_adds)(pf_ctx *cx, pf_op op);
    /* Since 1.1. For a composite op: builds other ops that compute it at the insertion point, and gives a
     * value for each result. Devices and targets that lack the op use those, so it needs no lowering. May be
     * NULL. */
    void (*decompose)(pf_ctx *cx, pf_op op, pf_value *results);
} pf_op_def;

/* Since 1.1. How one format stores an op: a TEXT as in `spellings`. Any plugin may give one for any op. */
typedef struct {
    const char *op, *text;
} pf_op_mapping;

/* An op whose signature has several operand lists, or result lists, has this attribute: the length of
 * each. */
#define PF_OPERAND_COUNTS "operand_counts"
#define PF_RESULT_COUNTS "result_counts"

/* An op's definition, with its signature parsed. */
typedef struct {
    const pf_op_def *def;
    size_t operand_count, result_count;   /* a list counts as one */
    uint32_t operand_lists, result_lists; /* masks with a bit for each position, as are the next two */
    uint32_t optional_operands, required_attrs;
    const pf_attr *attrs; /* names, kinds and defaults */
    size_t attr_count;
} pf_schema;

typedef struct {
    const char *path;
    pf_bytes content;   /* lives as long as the graph */
    const char *params; /* the weight file that the user named, or NULL */
} pf_source;

typedef struct {
    const char *name;
    bool (*sniff)(pf_bytes content);
    pf_status (*read)(pf_ctx *cx, const pf_source *source); /* fills the current graph, which is empty */
    pf_status (*write)(pf_ctx *cx, const char *path);       /* through pf_create_file */
    /* Since 1.1. For a format whose graph file names its weight file: that file's path (scratch), or NULL. */
    const char *(*weight_file)(pf_ctx *cx, const pf_source *source);
} pf_format;

/* One op being run. An omitted operand's dtype is PF_NO_DTYPE. */
typedef struct {
    pf_op op;
    const void *detail; /* pf_lowering.detail */
    void *state;        /* state_size bytes, zeroed at first */
    const pf_tensor *in;
    size_t in_count;
    pf_tensor *out;
    size_t out_count;
    size_t workspace_size; /* set by reshape */
    void *workspace;       /* 64-byte aligned, during run */
    void *device;          /* what the device's `open` made, for a lowering of that device; else NULL */
} pf_call;

typedef pf_status (*pf_call_fn)(pf_ctx *cx, pf_call *call);
/* Since 1.1. Fills `packed` from the op's constants, for pf_pack_once. */
typedef pf_status (*pf_pack_fn)(pf_ctx *cx, const pf_call *call, size_t key, void *packed);

/* Kernel priorities. A reference kernel defines what its op computes, and serves folding and --reference. */
#define PF_SCORE_REFERENCE 1
/* On a device with its own memory, an op that scores below PF_SCORE_TUNED runs on the CPU if that avoids a
 * copy. */
#define PF_SCORE_LIGHT 50
#define PF_SCORE_TUNED 100

#define PF_LAST_OPERAND (1U << 31) /* in a lowering's operand masks, for ops that begin with a list */

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): fields are in the order of their use */
    const char *op;
    const char *device;
    int score;       /* priority: the highest-scoring lowering that accepts the op is used */
    pf_op_fn accept; /* PF_OK, or pf_skip with the reason; NULL accepts all. Sizes may be unknown. */
    /* Once in each session. It may allocate, and pack constants, which it reads through the graph. */
    pf_call_fn create;
    pf_call_fn reshape; /* before the first run and whenever sizes change; sees types, and pf_known values */
    pf_call_fn run;     /* must not allocate. NULL makes result 0 a view of operand 0, on any device. */
    void (*destroy)(void *state);
    size_t state_size;
    uint32_t in_place; /* a bit for each operand whose buffer result 0 may reuse, if equal in size */
    uint32_t packed;   /* a bit for each constant operand that only create reads; run gets no data for it */
    uint32_t measured; /* a bit for each shape-only operand: only its type and offsets are read */
    /* For a device with its own memory. A bit for each operand, such as an axis, that is wanted in host
     * memory. When its elements change, reshape is called again. */
    uint32_t on_host;
    /* Also for such a device. `run` only enqueues work, which depends on nothing but its state, types,
     * addresses and `on_host` operands. The host may then defer the call, or replay the captured work
     * instead. */
    bool replayable;
    const void *detail; /* passed to each call, so that one function can serve several lowerings */
    /* Since 1.1. Only pf_pack_once's callbacks, during `create`, read the elements of the `packed` operands.
     * The host then frees those constants even if other sessions may share the plan. */
    bool packs_once;
    bool nested_offsets; /* Since 1.1. Its operands come with both levels of sequence offsets. */
} pf_lowering;

/* What one run of a kernel cost. */
typedef struct {
    double start_ms, ms; /* on a steady clock; includes its copies, and waiting for its device */
    double operations;   /* two for each multiply-add, or else one for each element of the results */
    double bytes;        /* of its operands and results, each counted once and in full */
} pf_cost;

/* Options of a session. */
typedef struct {
    const char *device;   /* NULL: "cpu". "NAME:1" is the second device of that name. */
    const char *pipeline; /* a name or a file, run before the device's own; NULL: "default" */
    unsigned threads;     /* 0: one for each CPU core */
    bool reference;       /* no passes, and reference kernels only */
    /* Called on each named result in the outermost block, as soon as it is computed. May be NULL. */
    void (*observe)(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value);
    void *observer;
    bool observe_nested; /* results in loops and branches too, each time that they are computed */
    bool tf32;           /* matmuls and convolutions may round float32 inputs to 10 bits, if faster */
    /* Called after each kernel, with `observer`. The host then waits for the device after each kernel. May be
     * NULL. */
    void (*profile)(pf_ctx *cx, void *observer, const pf_call *call, const pf_cost *cost);
    double timeout;    /* seconds after which a run fails, once the current op has ended; 0: never */
    size_t max_memory; /* bytes of live tensors and workspaces, in host or in device memory; 0: any */
    /* Since 1.1. Each is NAME=VALUE, for an option that the device's manifest declares. */
    pf_words device_options;
} pf_run_options;

/* Only `name` is needed: since 1.1, a device without `allocate` and `release` uses the CPU's memory. Each
 * `device` argument is what `open` made. */
typedef struct {
    const char *name;
    const char *pipeline;                                     /* prepares a graph for the device */
    void *(*allocate)(pf_ctx *cx, void *device, size_t size); /* 256-byte aligned, or NULL */
    void (*release)(void *device, void *memory, size_t size); /* must let queued work finish with it */
    /* Both are NULL if the host CPU can address the device's memory. Either may just enqueue its copy, but
     * `upload` must no longer need `from` when it returns. */
    pf_status (*upload)(pf_ctx *cx, void *device, void *to, const void *from, size_t size);
    pf_status (*download)(pf_ctx *cx, void *device, void *to, const void *from, size_t size);
    /* Called for each session. If `open` fails, `close` is still called on what it made. */
    pf_status (*open)(pf_ctx *cx, const pf_run_options *options, unsigned index, void **device);
    void (*close)(void *device);
    void (*enter)(void *device); /* called before each run, on the thread of that run */
    /* Returns once all queued work is done, even if the context has failed. If an op's work failed, `culprit`
     * gets that op. */
    pf_status (*wait)(pf_ctx *cx, void *device, pf_op *culprit);
    /* Allocates pinned host memory, for a device whose `download` needs or prefers it. */
    void *(*allocate_pinned)(pf_ctx *cx, void *device, size_t size);
    void (*release_pinned)(void *device, void *memory, size_t size);
    /* Captures `enqueue`'s commands for replay, without running them. NULL, with no error, if it cannot. */
    void *(*record)(pf_ctx *cx, void *device, void (*enqueue)(pf_ctx *cx, void *arg), void *arg);
    pf_status (*replay)(pf_ctx *cx, void *device, void *recording);
    void (*forget)(void *device, void *recording);
    /* Strings "PASS.OPTION=VALUE", ending in NULL. They are set on the pipeline `default` when it runs before
     * the device's own. Those for passes that it lacks are ignored. */
    const char *const *default_options;
    /* Since 1.1. For a device with `upload`. What `allocate` gives is a handle, such as a cl_mem, and not an
     * address. Each tensor and workspace then has a whole buffer, whose handle is its `data`; the host adds
     * no offset to it. A buffer may be larger than its tensor. */
    bool opaque_memory;
    /* Since 1.1. Undoes `enter`. With it, the two also enclose the creation and destruction of kernels. */
    void (*leave)(void *device);
    /* Since 1.1. Enqueues a copy from memory that the embedding program has on the device. */
    pf_status (*copy_in)(pf_ctx *cx, void *device, void *to, const void *from, size_t size);
} pf_device;

/* argv[0] is the command's name. Returns the exit status; a failed context is reported and gives 1. */
typedef int (*pf_command_fn)(pf_ctx *cx, int argc, char **argv);

typedef void (*pf_task_fn)(void *arg, size_t index, unsigned worker);

/* ---- Types for commands ---- */

enum { PF_EXIT_DONE, PF_EXIT_FAILED, PF_EXIT_USAGE, PF_EXIT_INCONCLUSIVE };

typedef enum {
    PF_FLAG_SWITCH,      /* sets a bool */
    PF_FLAG_TEXT,        /* a const char * */
    PF_FLAG_TEXTS,       /* may be repeated; adds to a pf_words */
    PF_FLAG_NAMED_TEXTS, /* the same, and each must be NAME=VALUE */
    PF_FLAG_POSITIVE,    /* a long, at least 1 */
    PF_FLAG_WHOLE,       /* a long, at least 0 */
    PF_FLAG_REAL         /* a finite double */
} pf_flag_kind;

typedef struct {
    const char *name;     /* such as "--output", which -o abbreviates */
    const char *argument; /* for the help, such as "DIR"; NULL for a switch */
    pf_flag_kind kind;
    void *into; /* where the value is stored; unchanged if the flag is not given */
    const char *help;
} pf_flag;

typedef struct {
    const char *operands; /* such as "MODEL -o DIR" */
    const char *summary, *details;
    const pf_flag *flags;
    size_t flag_count;
} pf_usage;

/* The values of --input, --lod and --seed. */
typedef struct {
    pf_words files, lods;
    long seed;
    size_t max_memory; /* Since 1.1. The most bytes that one generated input may have; 0: any */
} pf_input_options;

typedef struct {
    double error;     /* the largest difference; infinite where types, infinities or NaNs do not match */
    double bound;     /* the largest error that rounding can explain; 0 for anything but floats */
    double magnitude; /* the expected tensor's largest finite absolute value */
} pf_difference;

/* ---- The function table. Slots are appended, never moved or removed. Call them as declared below. ---- */

struct pf_api {
    uint32_t size;

    pf_status (*set_error)(pf_ctx *cx, const char *format, va_list args);
    pf_status (*skip)(pf_ctx *cx, const char *format, va_list args);
    pf_status (*locate_error)(pf_ctx *cx, const char *format, va_list args);
    pf_status (*check)(pf_ctx *cx);
    void *(*alloc)(pf_ctx *cx, size_t count, size_t size);
    const char *(*text)(pf_ctx *cx, const char *format, va_list args);
    const char *(*describe)(pf_ctx *cx, pf_op op);

    void (*add_ops)(pf_ctx *cx, const pf_op_def *defs, size_t count, size_t size);
    void (*add_format)(pf_ctx *cx, const pf_format *format, size_t size);
    void (*add_pattern)(pf_ctx *cx, const char *pass, const char *op, pf_op_fn pattern);
    void (*add_pass)(pf_ctx *cx, const char *pass, pf_op_fn run);
    void (*add_lowerings)(pf_ctx *cx, const pf_lowering *lowerings, size_t count, size_t size);
    void (*add_device)(pf_ctx *cx, const pf_device *device, size_t size);
    void (*add_command)(pf_ctx *cx, const char *name, pf_command_fn run);
    const pf_schema *(*schema_at)(pf_ctx *cx, size_t index);
    pf_attr (*option)(pf_ctx *cx, const char *name, pf_attr_kind kind);

    pf_op (*root)(pf_ctx *cx);
    uint32_t (*id_limit)(pf_ctx *cx);
    bool (*op_exists)(pf_ctx *cx, pf_op op);
    const char *(*op_name)(pf_ctx *cx, pf_op op);
    const pf_schema *(*schema_of)(pf_ctx *cx, pf_op op);
    bool (*is_removable)(pf_ctx *cx, pf_op op);
    size_t (*operand_count)(pf_ctx *cx, pf_op op);
    pf_value (*operand)(pf_ctx *cx, pf_op op, size_t i);
    size_t (*result_count)(pf_ctx *cx, pf_op op);
    pf_value (*result)(pf_ctx *cx, pf_op op, size_t i);
    pf_range (*operands_at)(pf_ctx *cx, pf_op op, size_t position);
    pf_range (*results_at)(pf_ctx *cx, pf_op op, size_t position);
    size_t (*block_count)(pf_ctx *cx, pf_op op);
    pf_block (*block_at)(pf_ctx *cx, pf_op op, size_t i);
    size_t (*argument_count)(pf_ctx *cx, pf_block block);
    pf_value (*argument)(pf_ctx *cx, pf_block block, size_t i);
    pf_block (*parent_block)(pf_ctx *cx, pf_op op);
    pf_op (*parent_op)(pf_ctx *cx, pf_block block);
    pf_op (*first_op)(pf_ctx *cx, pf_block block);
    pf_op (*last_op)(pf_ctx *cx, pf_block block);
    pf_op (*next_op)(pf_ctx *cx, pf_op op);
    pf_op (*previous_op)(pf_ctx *cx, pf_op op);
    pf_op (*next_op_within)(pf_ctx *cx, pf_op op, pf_op outer);
    pf_op (*producer)(pf_ctx *cx, pf_value value);
    pf_block (*defining_block)(pf_ctx *cx, pf_value value);
    size_t (*use_count)(pf_ctx *cx, pf_value value);
    pf_use (*first_use)(pf_ctx *cx, pf_value value);
    pf_use (*next_use)(pf_ctx *cx, pf_use use);
    pf_op (*user)(pf_ctx *cx, pf_use use, size_t *operand);
    pf_type (*type_of)(pf_ctx *cx, pf_value value);
    const char *(*type_text)(pf_ctx *cx, const pf_type *type);
    const char *(*name)(pf_ctx *cx, pf_value value);
    pf_attr (*attr)(pf_ctx *cx, pf_op op, const char *name, pf_attr_kind kind);
    pf_attr (*attr_at)(pf_ctx *cx, pf_op op, size_t i);

    bool (*known)(pf_ctx *cx, pf_value value, pf_tensor *tensor);
    pf_bytes (*constant_bytes)(pf_ctx *cx, pf_value value);
    double (*get_float)(pf_ctx *cx, const pf_tensor *tensor, size_t i);
    int64_t (*get_int)(pf_ctx *cx, const pf_tensor *tensor, size_t i);
    void (*put_float)(pf_ctx *cx, const pf_tensor *tensor, size_t i, double number);
    void (*put_int)(pf_ctx *cx, const pf_tensor *tensor, size_t i, int64_t number);

    void (*insert_before)(pf_ctx *cx, pf_op op);
    void (*insert_at_end)(pf_ctx *cx, pf_block block);
    pf_op (*create)(pf_ctx *cx, const char *name, const pf_value *operands, size_t operand_count,
                    const pf_attr *attrs, size_t attr_count, size_t result_count);
    pf_status (*infer)(pf_ctx *cx, pf_op op);
    pf_block (*add_block)(pf_ctx *cx, pf_op op, size_t argument_count);
    pf_value (*new_constant)(pf_ctx *cx, pf_tensor *tensor, bool weight);
    pf_value (*mapped_weight)(pf_ctx *cx, const pf_type *type, const void *bytes);
    pf_value (*placeholder)(pf_ctx *cx);
    pf_status (*set_type)(pf_ctx *cx, pf_value value, const pf_type *type);
    pf_status (*set_name)(pf_ctx *cx, pf_value value, const char *name);
    pf_status (*set_attr)(pf_ctx *cx, pf_op op, const pf_attr *attr);
    pf_status (*set_operand)(pf_ctx *cx, pf_op op, size_t i, pf_value value);
    pf_status (*replace_uses)(pf_ctx *cx, pf_value old_value, pf_value new_value);
    pf_status (*replace)(pf_ctx *cx, pf_op op, const pf_value *values, size_t count);
    pf_status (*move)(pf_ctx *cx, pf_op op);
    pf_status (*erase)(pf_ctx *cx, pf_op op);
    pf_status (*evaluate)(pf_ctx *cx, pf_op op, pf_value *results);
    pf_status (*try_pass)(pf_ctx *cx, const char *pass, pf_op op);

    pf_bytes (*origin)(pf_ctx *cx, pf_op op, const char *format);
    pf_status (*set_origin)(pf_ctx *cx, pf_op op, const void *record, size_t size);
    pf_bytes (*source_file)(pf_ctx *cx, const char *format);
    bool (*is_untouched)(pf_ctx *cx);
    pf_bytes (*map_file)(pf_ctx *cx, const char *path);
    pf_status (*create_file)(pf_ctx *cx, const char *path);
    pf_status (*write)(pf_ctx *cx, const void *bytes, size_t size);
    pf_status (*remove_file)(pf_ctx *cx, const char *path);

    unsigned (*thread_count)(pf_ctx *cx);
    void (*parallel)(pf_ctx *cx, size_t count, pf_task_fn task, void *arg);
    pf_status (*size_result)(pf_ctx *cx, pf_call *call, size_t i, const pf_type *type);
    pf_status (*reserve_result)(pf_ctx *cx, pf_call *call, size_t i, size_t size);
    pf_status (*set_offsets)(pf_ctx *cx, pf_call *call, size_t i, const int64_t *at, size_t len);

    pf_graph (*load)(pf_ctx *cx, const char *model, const char *params);
    pf_graph (*clone)(pf_ctx *cx);
    pf_status (*select)(pf_ctx *cx, pf_graph graph);
    void (*close)(pf_ctx *cx, pf_graph graph);
    pf_status (*run_pipeline)(pf_ctx *cx, const char *name_or_file);
    pf_status (*save)(pf_ctx *cx, const char *path);
    pf_session (*session_open)(pf_ctx *cx, const pf_run_options *options, size_t size);
    pf_status (*session_run)(pf_ctx *cx, pf_session session, const pf_tensor *inputs, size_t input_count,
                             pf_tensor *outputs, size_t output_count);
    void (*session_close)(pf_ctx *cx, pf_session session);

    const void *(*extension)(pf_ctx *cx, const char *name);

    pf_attr (*note)(pf_ctx *cx, pf_value value, const char *name);
    pf_status (*set_note)(pf_ctx *cx, pf_value value, const pf_attr *note);
    pf_status (*parse_flags)(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands);
    pf_status (*fail_unknown)(pf_ctx *cx, const char *kind, const char *typed, pf_words known);
    const char *(*take_error)(pf_ctx *cx);
    pf_words (*plugin_folders)(pf_ctx *cx);
    int (*run_command)(pf_ctx *cx, pf_words words);
    pf_status (*sort)(pf_ctx *cx);
    pf_status (*declare_input_shapes)(pf_ctx *cx, pf_words shapes);
    const pf_tensor *(*make_inputs)(pf_ctx *cx, const pf_input_options *options, size_t size);
    pf_difference (*compare)(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual);
    const char *(*file_name_for)(pf_ctx *cx, const char *format, const char *target);
    bool (*is_graph_file_name)(pf_ctx *cx, const char *path);
    pf_status (*remove_model)(pf_ctx *cx, const char *path);
    pf_status (*fit_target)(pf_ctx *cx, const char *target, const char *path, bool refuse);
    pf_status (*begin_files)(pf_ctx *cx);
    pf_status (*end_files)(pf_ctx *cx);
    pf_status (*read_npy)(pf_ctx *cx, const char *path, pf_tensor *tensor);
    pf_status (*write_npy)(pf_ctx *cx, const char *path, const pf_tensor *tensor);

    void *(*keep)(pf_ctx *cx, size_t size);
    pf_status (*skip_op)(pf_ctx *cx, pf_op op, const char *reason);

    /* Since 1.1. */
    void (*add_extension)(pf_ctx *cx, const char *name, const void *table);
    const void *(*require_extension)(pf_ctx *cx, const char *name);
    void (*set_user_data)(pf_ctx *cx, void *data, void (*release)(void *data));
    void *(*user_data)(pf_ctx *cx);
    void (*add_op_mappings)(pf_ctx *cx, const char *format, const pf_op_mapping *mappings, size_t count);
    const char *(*op_mapping)(pf_ctx *cx, const char *format, const char *op, size_t index);
    pf_status (*fail_out_of_memory)(pf_ctx *cx);
    pf_status (*with_scratch)(pf_ctx *cx, void (*function)(pf_ctx *cx, void *arg), void *arg);
    pf_graph (*current_graph)(pf_ctx *cx);
    const char *(*source_path)(pf_ctx *cx);
    const void *(*pack_once)(pf_ctx *cx, const pf_call *call, size_t key, size_t size, pf_pack_fn pack);
    pf_attr (*device_option)(pf_ctx *cx, const char *device, const char *name, pf_attr_kind kind);
};

// clang-format off

/* ---- Errors and scratch memory ---- */

#define PF_FORWARD_ARGS(type, slot) \
    va_list args; va_start(args, format); type answer = cx->api->slot(cx, format, args); va_end(args); return answer

/* Fails the context with the cause, and returns PF_FAILED. */
PF_PRINTF(2) static inline pf_status pf_fail(pf_ctx *cx, const char *format, ...)
    { PF_FORWARD_ARGS(pf_status, set_error); }
/* Declines an op, in a pattern or an `accept`, and returns PF_SKIPPED. The graph must not have been edited.
 * `opt --why` shows the reason, so for an op that is far from matching a pattern should just return
 * PF_SKIPPED. */
PF_PRINTF(2) static inline pf_status pf_skip(pf_ctx *cx, const char *format, ...)
    { PF_FORWARD_ARGS(pf_status, skip); }
/* For a whole-graph pass: records why it left an op unchanged, for `opt --why`. Returns as pf_skip. */
static inline pf_status pf_skip_op(pf_ctx *cx, pf_op op, const char *reason) { return cx->api->skip_op(cx, op, reason); }
/* If the context has failed, puts "PLACE: " before its message. Returns as pf_check. */
PF_PRINTF(2) static inline pf_status pf_locate_error(pf_ctx *cx, const char *format, ...)
    { PF_FORWARD_ARGS(pf_status, locate_error); }
/* PF_FAILED if the context has failed, else PF_OK. */
static inline pf_status pf_check(pf_ctx *cx) { return cx->api->check(cx); }
/* Zeroed scratch memory for `count` items. NULL, with the context failed, when there is none. */
static inline void *pf_alloc(pf_ctx *cx, size_t count, size_t size)
    { return cx->api->alloc(cx, count, size); }
/* A formatted scratch string, never NULL. */
PF_PRINTF(2) static inline const char *pf_text(pf_ctx *cx, const char *format, ...)
    { PF_FORWARD_ARGS(const char *, text); }
/* Since 1.1. Reports a failed malloc. Unlike other errors this one cannot be cleared, so no fallback hides
 * it. */
static inline pf_status pf_fail_out_of_memory(pf_ctx *cx) { return cx->api->fail_out_of_memory(cx); }
/* Since 1.1. Calls `function`, and then frees the scratch memory that it allocated. Returns as pf_check. */
static inline pf_status pf_with_scratch(pf_ctx *cx, void (*function)(pf_ctx *cx, void *arg), void *arg)
    { return cx->api->with_scratch(cx, function, arg); }
/* How messages name an op, such as "conv2d (conv1.tmp_0)". Scratch. */
static inline const char *pf_describe(pf_ctx *cx, pf_op op) { return cx->api->describe(cx, op); }

/* ---- Registering, inside PF_PLUGIN. Strings and `detail`s are kept. The manifest must list each name.
 * ---- */

/* Defines ops. The bundled tables, under plugins/ops, serve as examples. */
static inline void pf_add_ops(pf_ctx *cx, const pf_op_def *defs, size_t count)
    { cx->api->add_ops(cx, defs, count, sizeof *defs); }
/* Adds a file format. A format that only writes has no `sniff` or `read`. */
static inline void pf_add_format(pf_ctx *cx, const pf_format *format)
    { cx->api->add_format(cx, format, sizeof *format); }
/* Tries `pattern` on each op of that name (NULL: on all), in every block of a sorted graph, until nothing
 * changes. New ops go before the matched one, and the host erases ops that the edit left unused. */
static inline void pf_add_pattern(pf_ctx *cx, const char *pass, const char *op, pf_op_fn pattern)
    { cx->api->add_pattern(cx, pass, op, pattern); }
/* Calls `run` once, with the root, before any patterns of the same pass. */
static inline void pf_add_pass(pf_ctx *cx, const char *pass, pf_op_fn run)
    { cx->api->add_pass(cx, pass, run); }
/* An op may have several lowerings on one device, from any plugins. The highest score that accepts the op
 * wins. */
static inline void pf_add_lowerings(pf_ctx *cx, const pf_lowering *lowerings, size_t count)
    { cx->api->add_lowerings(cx, lowerings, count, sizeof *lowerings); }
/* Adds a device, which `--device NAME` chooses. Ops for which it has no lowering run on the CPU. */
static inline void pf_add_device(pf_ctx *cx, const pf_device *device)
    { cx->api->add_device(cx, device, sizeof *device); }
/* Adds a command: `passforge NAME` calls `run`, with no graph loaded. */
static inline void pf_add_command(pf_ctx *cx, const char *name, pf_command_fn run)
    { cx->api->add_command(cx, name, run); }

/* Since 1.1. Adds op mappings to those in the ops' own `spellings`. The manifest lists the format under
 * "op_mappings". */
static inline void pf_add_op_mappings(pf_ctx *cx, const char *format, const pf_op_mapping *mappings, size_t count)
    { cx->api->add_op_mappings(cx, format, mappings, count); }
/* Since 1.1. Publishes a table of functions, which is kept, for other plugins. By convention the name ends in a
 * revision, as in "acme.tiler/1", and the table starts with its size and grows only at its end. */
static inline void pf_add_extension(pf_ctx *cx, const char *name, const void *table)
    { cx->api->add_extension(cx, name, table); }
/* Since 1.1. Everything that the plugin registers after this call carries `data`. The host calls `release`,
 * unless that is NULL, when it closes the plugins, or at once if this call fails. */
static inline void pf_set_user_data(pf_ctx *cx, void *data, void (*release)(void *data))
    { cx->api->set_user_data(cx, data, release); }
/* Since 1.1. The data that the running pattern, pass, command, `infer`, `read`, `write`, `accept`, `create` or `open`
 * was registered with. A lowering's or a device's other callbacks have the state that `create` or `open` made. */
static inline void *pf_user_data(pf_ctx *cx) { return cx->api->user_data(cx); }

/* ---- What the host and other plugins provide ---- */

/* The named extension's table of functions, which lives as long as the host. NULL if nothing provides it. */
static inline const void *pf_extension(pf_ctx *cx, const char *name) { return cx->api->extension(cx, name); }
/* Since 1.1. The same, but NULL comes with an error that names the extension, and any plugin that was rejected. */
static inline const void *pf_require_extension(pf_ctx *cx, const char *name)
    { return cx->api->require_extension(cx, name); }
/* Since 1.1. An op's mappings to a format, and then NULL: first those in its own `spellings`, then those that
 * plugins added, in search order. They live as long as the host. */
static inline const char *pf_op_mapping_at(pf_ctx *cx, const char *format, const char *op, size_t index)
    { return cx->api->op_mapping(cx, format, op, index); }

/* The schemas of all ops, each plugin's in the order of its table, and then NULL. They live as long as the
 * host. */
static inline const pf_schema *pf_schema_at(pf_ctx *cx, size_t index)
    { return cx->api->schema_at(cx, index); }

/* The running pass's options: the pipeline's value, or else the manifest's default. */
static inline bool pf_option_bool(pf_ctx *cx, const char *name)
    { return cx->api->option(cx, name, PF_ATTR_BOOL).integer != 0; }
static inline int64_t pf_option_int(pf_ctx *cx, const char *name)
    { return cx->api->option(cx, name, PF_ATTR_INT).integer; }
static inline double pf_option_float(pf_ctx *cx, const char *name)
    { return cx->api->option(cx, name, PF_ATTR_FLOAT).real; }
static inline const char *pf_option_string(pf_ctx *cx, const char *name)
    { return (const char *)cx->api->option(cx, name, PF_ATTR_STRING).items; }

/* Since 1.1. A device's options: the value in pf_run_options while a session for that device is opened or run, and
 * otherwise the manifest's default. So its `open`, its pipeline's passes and its lowerings can all read them. */
static inline bool pf_device_option_bool(pf_ctx *cx, const char *device, const char *name)
    { return cx->api->device_option(cx, device, name, PF_ATTR_BOOL).integer != 0; }
static inline int64_t pf_device_option_int(pf_ctx *cx, const char *device, const char *name)
    { return cx->api->device_option(cx, device, name, PF_ATTR_INT).integer; }
static inline double pf_device_option_float(pf_ctx *cx, const char *device, const char *name)
    { return cx->api->device_option(cx, device, name, PF_ATTR_FLOAT).real; }
static inline const char *pf_device_option_string(pf_ctx *cx, const char *device, const char *name)
    { return (const char *)cx->api->device_option(cx, device, name, PF_ATTR_STRING).items; }

/* ---- Reading the graph ----
 *
 * The host defines six ops, and the root that holds the outermost block:
 *   input {name}, output(x) {name}     numbered by their order in the outermost block
 *   constant {weight}                  a weight is stored in the weight file, under its value's name
 *   if(condition)                      two blocks, each ending in a yield of the results
 *   while(condition, initial...)       one block that takes the carried values and yields (condition, next...)
 *   yield(values...)
 * An op with no schema is opaque: it may do anything, so it is never dropped. */

/* The op that holds the outermost block. Its attributes are the graph's. */
static inline pf_op pf_root(pf_ctx *cx) { return cx->api->root(cx); }
/* One more than the highest id of any op, value or block so far: the size for a table indexed by id. */
static inline uint32_t pf_id_limit(pf_ctx *cx) { return cx->api->id_limit(cx); }
/* Whether the handle names a live op. It gives false for none and for an erased op, without failing. */
static inline bool pf_op_exists(pf_ctx *cx, pf_op op) { return cx->api->op_exists(cx, op); }
/* The op's name; "" for none, so it can be called on any value's producer. */
static inline const char *pf_op_name(pf_ctx *cx, pf_op op) { return cx->api->op_name(cx, op); }
/* Whether the op has that name. False for none. */
static inline bool pf_op_is(pf_ctx *cx, pf_op op, const char *name)
    { return strcmp(pf_op_name(cx, op), name) == 0; }
/* The op's schema, or NULL for an opaque op. */
static inline const pf_schema *pf_schema_of(pf_ctx *cx, pf_op op) { return cx->api->schema_of(cx, op); }
/* Since 1.1. Whether the op has the trait PF_OP_REGION. */
static inline bool pf_is_region(pf_ctx *cx, pf_op op)
    { const pf_schema *schema = pf_schema_of(cx, op); return schema && (schema->def->traits & PF_OP_REGION); }
/* Whether no result is used, and neither the op nor any inside it has effects. */
static inline bool pf_is_removable(pf_ctx *cx, pf_op op) { return cx->api->is_removable(cx, op); }

/* The number of operands. Omitted operands count, and so does each member of a list. */
static inline size_t pf_operand_count(pf_ctx *cx, pf_op op) { return cx->api->operand_count(cx, op); }
/* Operand i, or none if it is omitted. A bad index fails the context, here and below. */
static inline pf_value pf_operand(pf_ctx *cx, pf_op op, size_t i) { return cx->api->operand(cx, op, i); }
/* Results, by position. */
static inline size_t pf_result_count(pf_ctx *cx, pf_op op) { return cx->api->result_count(cx, op); }
static inline pf_value pf_result(pf_ctx *cx, pf_op op, size_t i) { return cx->api->result(cx, op, i); }
/* The operands, or results, at one position of the op's signature: a single one, or the members of a list. */
static inline pf_range pf_operands_at(pf_ctx *cx, pf_op op, size_t position)
    { return cx->api->operands_at(cx, op, position); }
static inline pf_range pf_results_at(pf_ctx *cx, pf_op op, size_t position)
    { return cx->api->results_at(cx, op, position); }
/* An op's nested blocks: two for `if`; one for `while`, the root and an op that owns a region. */
static inline size_t pf_block_count(pf_ctx *cx, pf_op op) { return cx->api->block_count(cx, op); }
static inline pf_block pf_block_at(pf_ctx *cx, pf_op op, size_t i) { return cx->api->block_at(cx, op, i); }
/* The outermost block. */
static inline pf_block pf_body(pf_ctx *cx) { return pf_block_at(cx, pf_root(cx), 0); }
/* A block's arguments: a loop's carried values, or the operands of the op that owns a region. */
static inline size_t pf_argument_count(pf_ctx *cx, pf_block block)
    { return cx->api->argument_count(cx, block); }
static inline pf_value pf_argument(pf_ctx *cx, pf_block block, size_t i)
    { return cx->api->argument(cx, block, i); }

/* These walk the graph. Each gives none where there is no such op or block. */
static inline pf_block pf_parent_block(pf_ctx *cx, pf_op op) { return cx->api->parent_block(cx, op); }
static inline pf_op pf_parent_op(pf_ctx *cx, pf_block block) { return cx->api->parent_op(cx, block); }
static inline pf_op pf_first_op(pf_ctx *cx, pf_block block) { return cx->api->first_op(cx, block); }
static inline pf_op pf_last_op(pf_ctx *cx, pf_block block) { return cx->api->last_op(cx, block); }
static inline pf_op pf_next_op(pf_ctx *cx, pf_op op) { return cx->api->next_op(cx, op); }
static inline pf_op pf_previous_op(pf_ctx *cx, pf_op op) { return cx->api->previous_op(cx, op); }
/* The op after `op` in reading order, going into nested blocks and staying inside `outer`. It goes into the body
 * of an op that owns a region only if that op is `outer`. */
static inline pf_op pf_next_op_within(pf_ctx *cx, pf_op op, pf_op outer)
    { return cx->api->next_op_within(cx, op, outer); }

/* Loops over a block's ops, or over all ops inside an op. The body must not erase or move the current one. */
#define PF_EACH_OP(cx, op, block) for (pf_op op = pf_first_op(cx, block); (op).id; (op) = pf_next_op(cx, op)) /* NOLINT(bugprone-macro-parentheses) */
#define PF_EACH_OP_DEEP(cx, op, outer) for (pf_op op = pf_next_op_within(cx, outer, outer); (op).id; (op) = pf_next_op_within(cx, op, outer)) /* NOLINT(bugprone-macro-parentheses) */

/* The op that defines the value. None for a block's argument, and for none. */
static inline pf_op pf_producer(pf_ctx *cx, pf_value value) { return cx->api->producer(cx, value); }
/* The block that holds the value's producer, or whose argument it is. */
static inline pf_block pf_defining_block(pf_ctx *cx, pf_value value)
    { return cx->api->defining_block(cx, value); }
/* The number of uses, including those in nested blocks and by outputs. */
static inline size_t pf_use_count(pf_ctx *cx, pf_value value) { return cx->api->use_count(cx, value); }
/* These walk a value's uses, and give none at the end. Editing its users invalidates the walk. */
static inline pf_use pf_first_use(pf_ctx *cx, pf_value value) { return cx->api->first_use(cx, value); }
static inline pf_use pf_next_use(pf_ctx *cx, pf_use use) { return cx->api->next_use(cx, use); }
/* The op that a use belongs to. `operand`, unless it is NULL, gets the operand's index. */
static inline pf_op pf_user(pf_ctx *cx, pf_use use, size_t *operand)
    { return cx->api->user(cx, use, operand); }
/* The value's only user, if that is in the block that defines the value; otherwise none. */
static inline pf_op pf_sole_user(pf_ctx *cx, pf_value value)
{
    pf_op none = {0}, user = pf_use_count(cx, value) == 1 ? pf_user(cx, pf_first_use(cx, value), NULL) : none;
    return user.id && pf_parent_block(cx, user).id == pf_defining_block(cx, value).id ? user : none;
}
/* The name that the value had in its file, or "". Several values may share one. */
static inline const char *pf_name(pf_ctx *cx, pf_value value) { return cx->api->name(cx, value); }

/* ---- Types ---- */

/* The value's type. For none, a type without dtype or rank. */
static inline pf_type pf_type_of(pf_ctx *cx, pf_value value) { return cx->api->type_of(cx, value); }
/* The type of operand i. */
static inline pf_type pf_operand_type(pf_ctx *cx, pf_op op, size_t i)
    { return pf_type_of(cx, pf_operand(cx, op, i)); }
/* A type as the text form prints it, such as "f32[?,3]". Scratch. */
static inline const char *pf_type_text(pf_ctx *cx, pf_type type) { return cx->api->type_text(cx, &type); }

// clang-format on

/* A tensor type. NULL `dims` leaves the sizes unknown; a rank out of range fails where the type is used. */
static inline pf_type pf_tensor_type(pf_dtype dtype, int rank, const int64_t *dims)
{
    pf_type type;
    memset(&type, 0, sizeof type);
    type.dtype = dtype;
    type.rank = rank;
    for (int i = 0; i < rank && i < PF_MAX_RANK; i++)
        type.dims[i] = dims ? dims[i] : PF_UNKNOWN;
    return type;
}

/* The size of one element in bytes; 0 for PF_NO_DTYPE. */
static inline size_t pf_dtype_size(pf_dtype dtype)
{
    static const unsigned char sizes[] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16, 1, 1};
    return (size_t)dtype < sizeof sizes ? sizes[dtype] : 0;
}

/* The element types that arithmetic is defined on. Bool counts as an integer. */
static inline bool pf_is_integer(pf_dtype dtype)
{
    return dtype >= PF_BOOL && dtype <= PF_U64;
}

static inline bool pf_is_float(pf_dtype dtype)
{
    return dtype >= PF_F16 && dtype <= PF_F64;
}

/* The number of elements, or PF_UNKNOWN. The host refuses types for which this would overflow. */
static inline int64_t pf_element_count(const pf_type *type)
{
    int64_t count = type->rank < 0 || type->rank > PF_MAX_RANK ? PF_UNKNOWN : 1;
    for (int i = 0; count != PF_UNKNOWN && i < type->rank; i++)
        if (type->dims[i] < 0 || __builtin_mul_overflow(count, type->dims[i], &count))
            count = PF_UNKNOWN;
    return count;
}

/* The size of all elements in bytes, or 0 if a dimension is unknown. */
static inline size_t pf_byte_count(const pf_type *type)
{
    int64_t count = pf_element_count(type);
    return count < 0 ? 0 : (size_t)count * pf_dtype_size(type->dtype);
}

/* Whether two values are sure to have the same element type and sizes in every run. */
static inline bool pf_same_type(pf_ctx *cx, pf_value a, pf_value b)
{
    pf_type p = pf_type_of(cx, a), q = pf_type_of(cx, b);
    bool same = p.kind == q.kind && p.dtype == q.dtype && p.rank == q.rank && p.rank != PF_UNKNOWN;
    for (int i = 0; same && i < p.rank; i++)
        same = p.dims[i] == q.dims[i] && p.dims[i] != PF_UNKNOWN;
    return same;
}

// clang-format off

/* ---- Attributes ---- */

/* The op's attribute, or else the schema's default, or else one of kind PF_ATTR_NONE. */
static inline pf_attr pf_attr_of(pf_ctx *cx, pf_op op, const char *name)
    { return cx->api->attr(cx, op, name, PF_ATTR_NONE); }
/* The attributes that are set on the op, and then one of kind PF_ATTR_NONE. */
static inline pf_attr pf_attr_at(pf_ctx *cx, pf_op op, size_t i) { return cx->api->attr_at(cx, op, i); }

/* These fail the context, and give zero or an empty value, where the attribute is missing or of another kind. */
static inline bool pf_attr_bool(pf_ctx *cx, pf_op op, const char *name)
    { return cx->api->attr(cx, op, name, PF_ATTR_BOOL).integer != 0; }
static inline int64_t pf_attr_int(pf_ctx *cx, pf_op op, const char *name)
    { return cx->api->attr(cx, op, name, PF_ATTR_INT).integer; }
static inline double pf_attr_float(pf_ctx *cx, pf_op op, const char *name)
    { return cx->api->attr(cx, op, name, PF_ATTR_FLOAT).real; }
static inline pf_dtype pf_attr_dtype(pf_ctx *cx, pf_op op, const char *name)
    { return (pf_dtype)cx->api->attr(cx, op, name, PF_ATTR_DTYPE).integer; }
static inline const char *pf_attr_string(pf_ctx *cx, pf_op op, const char *name)
    { return (const char *)cx->api->attr(cx, op, name, PF_ATTR_STRING).items; }
static inline bool pf_attr_is(pf_ctx *cx, pf_op op, const char *name, const char *text)
    { return strcmp(pf_attr_string(cx, op, name), text) == 0; }
static inline pf_ints pf_attr_ints(pf_ctx *cx, pf_op op, const char *name)
{
    pf_attr a = cx->api->attr(cx, op, name, PF_ATTR_INTS);
    pf_ints list = {(const int64_t *)a.items, a.len};
    return list;
}
static inline pf_floats pf_attr_floats(pf_ctx *cx, pf_op op, const char *name)
{
    pf_attr a = cx->api->attr(cx, op, name, PF_ATTR_FLOATS);
    pf_floats list = {(const double *)a.items, a.len};
    return list;
}

/* These make attributes for pf_build, pf_create and pf_set_attr. They point at their arguments, and copy
 * nothing. */
static inline pf_attr pf_bool_attr(const char *name, bool value)
    { pf_attr a = {name, PF_ATTR_BOOL, value, 0, NULL, 0}; return a; }
static inline pf_attr pf_int_attr(const char *name, int64_t value)
    { pf_attr a = {name, PF_ATTR_INT, value, 0, NULL, 0}; return a; }
static inline pf_attr pf_float_attr(const char *name, double value)
    { pf_attr a = {name, PF_ATTR_FLOAT, 0, value, NULL, 0}; return a; }
static inline pf_attr pf_dtype_attr(const char *name, pf_dtype value)
    { pf_attr a = {name, PF_ATTR_DTYPE, value, 0, NULL, 0}; return a; }
static inline pf_attr pf_string_attr(const char *name, const char *text)
    { pf_attr a = {name, PF_ATTR_STRING, 0, 0, text, strlen(text)}; return a; }
static inline pf_attr pf_ints_attr(const char *name, const int64_t *at, size_t len)
    { pf_attr a = {name, PF_ATTR_INTS, 0, 0, at, len}; return a; }
static inline pf_attr pf_floats_attr(const char *name, const double *at, size_t len)
    { pf_attr a = {name, PF_ATTR_FLOATS, 0, 0, at, len}; return a; }

/* ---- Notes: metadata ----
 *
 * A note is metadata on a value, or on the graph, that does not affect what any op computes. Setting one does not count
 * as an edit. Clones keep notes, and pf_replace passes them on along with the name. A format need not save them. */

#define PF_WHOLE_GRAPH pf_no_value()
/* The value none, as for an omitted operand. */
static inline pf_value pf_no_value(void) { pf_value none = {0}; return none; }

/* On an input: the shape (ints) and the bytes (a string) that commands use if the user gives no such
 * input. */
#define PF_EXAMPLE_SHAPE "example_shape"
#define PF_EXAMPLE "example"
/* Since 1.1. On an input, a bool: passes may rely on its declared sizes, because the user gave them. */
#define PF_TRUSTED_SIZES "trusted_sizes"
/* On the graph: a format whose writer is also called whenever the graph is saved. That writer may clone, run
 * and save graphs. */
#define PF_ALSO_SAVE "also_save"
/* On the graph, after pf_fit_target: the ids of the ops that the target is not known to take. */
#define PF_REFUSED_OPS "refused_ops"
/* Since 1.1. On the graph, while it is prepared for a run: the device's name. */
#define PF_DEVICE_NOTE "device"

/* The note of that name, or one of kind PF_ATTR_NONE. */
static inline pf_attr pf_note(pf_ctx *cx, pf_value value, const char *name) { return cx->api->note(cx, value, name); }
/* Sets a note, replacing any of the same name. */
static inline pf_status pf_set_note(pf_ctx *cx, pf_value value, pf_attr note)
    { return cx->api->set_note(cx, value, &note); }

/* ---- Constants ---- */

/* Gives a value's elements, read-only, if they are known: a constant's, or during a run any operand's. False
 * for none, and for a weight whose file is missing. The elements live until the constant is erased. */
static inline bool pf_known(pf_ctx *cx, pf_value value, pf_tensor *tensor)
    { return cx->api->known(cx, value, tensor); }
/* A constant's elements as they are stored: never copied, and so perhaps unaligned. `at` is NULL if they are
 * unknown. */
static inline pf_bytes pf_constant_bytes(pf_ctx *cx, pf_value value)
    { return cx->api->constant_bytes(cx, value); }
/* Whether an op, or a value, is a constant that is stored in the weight file. */
static inline bool pf_is_weight_op(pf_ctx *cx, pf_op op)
    { return pf_op_is(cx, op, "constant") && pf_attr_bool(cx, op, "weight"); }
static inline bool pf_is_weight(pf_ctx *cx, pf_value value) { return pf_is_weight_op(cx, pf_producer(cx, value)); }

/* Element i of an integer or float tensor, converted as a cast would. Anything else fails the context. */
static inline double pf_get_float(pf_ctx *cx, const pf_tensor *tensor, size_t i)
    { return cx->api->get_float(cx, tensor, i); }
static inline int64_t pf_get_int(pf_ctx *cx, const pf_tensor *tensor, size_t i)
    { return cx->api->get_int(cx, tensor, i); }
static inline void pf_put_float(pf_ctx *cx, const pf_tensor *tensor, size_t i, double number)
    { cx->api->put_float(cx, tensor, i, number); }
static inline void pf_put_int(pf_ctx *cx, const pf_tensor *tensor, size_t i, int64_t number)
    { cx->api->put_int(cx, tensor, i, number); }

// clang-format on

/* Reads a known shape, list of axes or the like. Returns its length, or PF_UNKNOWN; too long a list fails. */
static inline int pf_known_ints(pf_ctx *cx, pf_value value, int64_t *ints, size_t capacity)
{
    pf_tensor tensor;
    if (!pf_known(cx, value, &tensor))
        return PF_UNKNOWN;
    size_t count = (size_t)pf_element_count(&tensor.type);
    if (count > capacity) {
        pf_fail(cx, "expected a list of at most %zu integers, got %zu", capacity, count);
        return PF_UNKNOWN;
    }
    for (size_t i = 0; i < count; i++)
        ints[i] = pf_get_int(cx, &tensor, i);
    return (int)count;
}

/* Reads a known value that has one element. */
static inline bool pf_known_number(pf_ctx *cx, pf_value value, double *number)
{
    pf_tensor tensor;
    pf_type type = pf_type_of(cx, value);
    bool numeric = pf_is_integer(type.dtype) || pf_is_float(type.dtype);
    if (!numeric || pf_element_count(&type) != 1 || !pf_known(cx, value, &tensor))
        return false;
    *number = pf_get_float(cx, &tensor, 0);
    return true;
}

// clang-format off

/* ---- Editing. If a pass fails, all its edits are undone. ---- */

/* These set the insertion point, where new and moved ops go. */
static inline void pf_insert_before(pf_ctx *cx, pf_op op) { cx->api->insert_before(cx, op); }
static inline void pf_insert_at_end(pf_ctx *cx, pf_block block) { cx->api->insert_at_end(cx, block); }

/* Makes an op whose results have no types yet. A name that no plugin defines makes an opaque op. */
static inline pf_op pf_create(pf_ctx *cx, const char *name, const pf_value *operands,
                              size_t operand_count, const pf_attr *attrs, size_t attr_count, size_t result_count)
    { return cx->api->create(cx, name, operands, operand_count, attrs, attr_count, result_count); }
/* Checks an op against its schema and sets its results' types. */
static inline pf_status pf_infer(pf_ctx *cx, pf_op op) { return cx->api->infer(cx, op); }
/* Makes an op with one result, checks it, and gives that result. */
static inline pf_value pf_build(pf_ctx *cx, const char *name, const pf_value *operands,
                                size_t operand_count, const pf_attr *attrs, size_t attr_count)
{
    pf_op op = pf_create(cx, name, operands, operand_count, attrs, attr_count, 1);
    pf_infer(cx, op);
    return pf_result(cx, op, 0);
}
/* Appends an empty block to an op. Its arguments have no types yet. */
static inline pf_block pf_add_block(pf_ctx *cx, pf_op op, size_t argument_count)
    { return cx->api->add_block(cx, op, argument_count); }

/* Makes a constant of tensor->type, and points tensor->data at its zeroed elements, for the caller to fill at
 * once. On failure tensor->data is NULL. */
static inline pf_value pf_new_constant(pf_ctx *cx, pf_tensor *tensor, bool weight)
    { return cx->api->new_constant(cx, tensor, weight); }
/* Makes a weight whose elements lie in a file from pf_map_file. With NULL `bytes`, its elements are
 * unknown. */
static inline pf_value pf_mapped_weight(pf_ctx *cx, pf_type type, const void *bytes)
    { return cx->api->mapped_weight(cx, &type, bytes); }
/* A forward reference, for a value that a reader meets before its op. The reader must replace all its
 * uses. */
static inline pf_value pf_placeholder(pf_ctx *cx) { return cx->api->placeholder(cx); }

/* Sets a value's type, in shape inference or a reader. It fails on impossible sizes. */
static inline pf_status pf_set_type(pf_ctx *cx, pf_value value, pf_type type)
    { return cx->api->set_type(cx, value, &type); }
/* Sets a value's name. `verify` compares values that share a name, so a pass that changes what a value holds
 * must set its name to "". */
static inline pf_status pf_set_name(pf_ctx *cx, pf_value value, const char *name)
    { return cx->api->set_name(cx, value, name); }
/* Sets an attribute, and drops the op's origin record. */
static inline pf_status pf_set_attr(pf_ctx *cx, pf_op op, pf_attr attr)
    { return cx->api->set_attr(cx, op, &attr); }
/* Sets operand i. None omits an optional operand. */
static inline pf_status pf_set_operand(pf_ctx *cx, pf_op op, size_t i, pf_value value)
    { return cx->api->set_operand(cx, op, i, value); }
/* Replaces all uses of a value, including those by outputs and in nested blocks. It erases no op. */
static inline pf_status pf_replace_uses(pf_ctx *cx, pf_value old_value, pf_value new_value)
    { return cx->api->replace_uses(cx, old_value, new_value); }
/* Replaces each result by a value of a compatible type, and erases the op. An unnamed replacement inherits
 * the result's name. None may be given for an unused result. */
static inline pf_status pf_replace(pf_ctx *cx, pf_op op, const pf_value *values, size_t count)
    { return cx->api->replace(cx, op, values, count); }
/* Moves an op to the insertion point. */
static inline pf_status pf_move(pf_ctx *cx, pf_op op) { return cx->api->move(cx, op); }
/* Erases an op, with its blocks. Its results must be unused. */
static inline pf_status pf_erase(pf_ctx *cx, pf_op op) { return cx->api->erase(cx, op); }
/* Constant folding: runs an op whose operands are known on its reference kernel, and makes a constant for
 * each result. Those are weights if any operand is. If the op cannot be folded, it makes nothing and
 * skips. */
static inline pf_status pf_evaluate(pf_ctx *cx, pf_op op, pf_value *results)
    { return cx->api->evaluate(cx, op, results); }
/* Tries another pass's patterns on one op, or its whole-graph function on the root, with its default options. Skips
 * if that changes nothing, or there is no such pass. */
static inline pf_status pf_try_pass(pf_ctx *cx, const char *pass, pf_op op) { return cx->api->try_pass(cx, pass, op); }

// clang-format on

/* Makes a constant from a copy of `data`, or of zeros if that is NULL. */
static inline pf_value pf_constant(pf_ctx *cx, pf_type type, const void *data)
{
    pf_tensor tensor = {type, NULL, {NULL, 0}};
    pf_value value = pf_new_constant(cx, &tensor, false);
    if (tensor.data && data)
        memcpy(tensor.data, data, pf_byte_count(&type));
    return value;
}

/* Makes a constant shape or list of axes. */
static inline pf_value pf_constant_ints(pf_ctx *cx, const int64_t *at, size_t len)
{
    int64_t size = (int64_t)len;
    return pf_constant(cx, pf_tensor_type(PF_I64, 1, &size), at);
}

/* Makes a constant of shape [1], which is how ops take an axis or a factor. */
static inline pf_value pf_constant_number(pf_ctx *cx, pf_dtype dtype, double number)
{
    int64_t one = 1;
    pf_tensor tensor = {pf_tensor_type(dtype, 1, &one), NULL, {NULL, 0}};
    pf_value value = pf_new_constant(cx, &tensor, false);
    if (tensor.data)
        pf_put_float(cx, &tensor, 0, number);
    return value;
}

// clang-format off

/* ---- For formats ---- */

/* The op's origin record, 8-byte aligned. Empty once the op is edited, or if another format read the
 * graph. */
static inline pf_bytes pf_origin(pf_ctx *cx, pf_op op, const char *format)
    { return cx->api->origin(cx, op, format); }
/* Attaches a copy of an origin record: whatever the reader's own writer needs to write the op back as it
 * was. */
static inline pf_status pf_set_origin(pf_ctx *cx, pf_op op, const void *record, size_t size)
    { return cx->api->set_origin(cx, op, record, size); }
/* The content of the file that the graph was read from. Empty if another format read it. */
static inline pf_bytes pf_source_file(pf_ctx *cx, const char *format)
    { return cx->api->source_file(cx, format); }
/* Whether the graph is unedited since it was read. Any other is sorted before a writer gets it, unless the
 * format is "lossless". */
static inline bool pf_is_untouched(pf_ctx *cx) { return cx->api->is_untouched(cx); }
/* Maps a file, or a private copy of it, for as long as the graph or a clone of it lives. `at` is NULL on failure. */
static inline pf_bytes pf_map_file(pf_ctx *cx, const char *path) { return cx->api->map_file(cx, path); }
/* Starts the file that pf_write appends to. All files are written under temporary names, and are renamed
 * together once the writer has succeeded. */
static inline pf_status pf_create_file(pf_ctx *cx, const char *path)
    { return cx->api->create_file(cx, path); }
/* Appends to the file that was last created. */
static inline pf_status pf_write(pf_ctx *cx, const void *bytes, size_t size)
    { return cx->api->write(cx, bytes, size); }
/* Removes a file, if it exists, when the others are renamed: such as old weights that would pass for the new
 * graph's. */
static inline pf_status pf_remove_file(pf_ctx *cx, const char *path)
    { return cx->api->remove_file(cx, path); }

/* ---- For lowerings ---- */

/* The number of threads in the running session, including the caller's; 1 outside a session. */
static inline unsigned pf_thread_count(pf_ctx *cx) { return cx->api->thread_count(cx); }
/* Calls `task` for each index below `count` on the host's threads, and waits. `worker` is below pf_thread_count. */
static inline void pf_parallel(pf_ctx *cx, size_t count, pf_task_fn task, void *arg)
    { cx->api->parallel(cx, count, task, arg); }
/* Host memory that lasts as long as the session: 64-byte aligned, not zeroed, and beside the other ops', so that
 * large pages can hold it. NULL on failure. Reference lowerings, which also run outside sessions, may not use it. */
static inline void *pf_keep(pf_ctx *cx, size_t size) { return cx->api->keep(cx, size); }
/* Since 1.1. For `create` and `reshape`: read-only memory like pf_keep's, which all sessions of a plan share. The first
 * call with this op and `key` has `pack` fill `size` bytes, and later calls get the same bytes. If two threads ask at
 * once, both may pack, and one result is kept. NULL on failure. */
static inline const void *pf_pack_once(pf_ctx *cx, const pf_call *call, size_t key, size_t size, pf_pack_fn pack)
    { return cx->api->pack_once(cx, call, key, size, pack); }
/* During `run`, allocates a result whose sizes depend on data, and so were left unknown by shape inference.
 * The op needs the trait PF_OP_DATA_SIZED. */
static inline pf_status pf_size_result(pf_ctx *cx, pf_call *call, size_t i, pf_type type)
    { return cx->api->size_result(cx, call, i, &type); }
/* During `run`, allocates `size` bytes for a result that is not a tensor; the lowerings decide their layout.
 * Such a result starts with no memory, or with an `in_place` operand's buffer, whatever its size. */
static inline pf_status pf_reserve_result(pf_ctx *cx, pf_call *call, size_t i, size_t size)
    { return cx->api->reserve_result(cx, call, i, size); }
/* During `run`, sets or clears the sequence offsets of a result that already has its size. */
static inline pf_status pf_set_offsets(pf_ctx *cx, pf_call *call, size_t i, const int64_t *at, size_t len)
    { return cx->api->set_offsets(cx, call, i, at, len); }

/* ---- For commands, and programs that embed the host. The calls above act on the current graph. ---- */

/* Reads a graph file, path prefix or folder, and makes it current. `params` may be NULL. */
static inline pf_graph pf_load(pf_ctx *cx, const char *model, const char *params)
    { return cx->api->load(cx, model, params); }
/* Copies the current graph, sharing its weights, and makes the copy current. */
static inline pf_graph pf_clone(pf_ctx *cx) { return cx->api->clone(cx); }
/* Makes a graph current. Handles of ops and values refer to the current graph. Since 1.1 it also works after
 * an error, so that an error path can restore a graph. */
static inline pf_status pf_select(pf_ctx *cx, pf_graph graph) { return cx->api->select(cx, graph); }
/* Since 1.1. The current graph's handle, for pf_select. None if it has been closed, or is the host's own copy. */
static inline pf_graph pf_current_graph(pf_ctx *cx) { return cx->api->current_graph(cx); }
/* Since 1.1. For messages: the file that the current graph was read from, or "the graph". */
static inline const char *pf_source_path(pf_ctx *cx) { return cx->api->source_path(cx); }
/* Frees a graph. Graphs and sessions that are left open are closed with the host. */
static inline void pf_close(pf_ctx *cx, pf_graph graph) { cx->api->close(cx, graph); }
/* Runs a pipeline on the current graph. A pass that fails is undone; those before it are not. */
static inline pf_status pf_run_pipeline(pf_ctx *cx, const char *name_or_file)
    { return cx->api->run_pipeline(cx, name_or_file); }
/* Saves the current graph in the format that the file's name stands for. On failure, existing files are
 * unchanged. */
static inline pf_status pf_save(pf_ctx *cx, const char *path) { return cx->api->save(cx, path); }

/* Checks the current graph after edits, sorts it if need be, and brings its types up to date. */
static inline pf_status pf_sort(pf_ctx *cx) { return cx->api->sort(cx); }
/* Legalises the current graph for a target, as `convert` would before saving it as `path`. Either name may be
 * NULL. Ops that the target lacks are an error if `refuse`, and are otherwise listed in PF_REFUSED_OPS. */
static inline pf_status pf_fit_target(pf_ctx *cx, const char *target, const char *path, bool refuse)
    { return cx->api->fit_target(cx, target, path, refuse); }
/* The file name for a graph in a folder of its own, such as "model.json". `format` is a format's name or
 * extension. If it is NULL the target decides, or else the format that read the current graph. Scratch, and
 * "" on failure. */
static inline const char *pf_file_name_for(pf_ctx *cx, const char *format, const char *target)
    { return cx->api->file_name_for(cx, format, target); }
/* Whether some format's graph files have such a name. */
static inline bool pf_is_graph_file_name(pf_ctx *cx, const char *path) { return cx->api->is_graph_file_name(cx, path); }
/* As pf_remove_file, for a graph file and the files that its format keeps beside it. A path that names no
 * graph file removes nothing. */
static inline pf_status pf_remove_model(pf_ctx *cx, const char *path) { return cx->api->remove_model(cx, path); }

/* An atomic write. Between these a command may create and remove files as a format does, and save graphs. The
 * outermost end commits all the changes, or none if the context has failed. Each begin needs its end, even
 * after a failure. */
static inline pf_status pf_begin_files(pf_ctx *cx) { return cx->api->begin_files(cx); }
static inline pf_status pf_end_files(pf_ctx *cx) { return cx->api->end_files(cx); }
/* Reads a .npy file. The elements are scratch. */
static inline pf_status pf_read_npy(pf_ctx *cx, const char *path, pf_tensor *tensor)
    { return cx->api->read_npy(cx, path, tensor); }
/* Writes a .npy file, through pf_create_file. */
static inline pf_status pf_write_npy(pf_ctx *cx, const char *path, const pf_tensor *tensor)
    { return cx->api->write_npy(cx, path, tensor); }

/* Stores each flag's value, and gives the other arguments, which are scratch. On --help it prints the help,
 * and skips. */
static inline pf_status pf_parse_flags(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands)
    { return cx->api->parse_flags(cx, usage, argc, argv, operands); }
/* Fails with "no KIND named 'TYPED'", and the nearest of the known names. */
static inline pf_status pf_fail_unknown(pf_ctx *cx, const char *kind, const char *typed, pf_words known)
    { return cx->api->fail_unknown(cx, kind, typed, known); }
/* Clears the error, and gives its message as scratch; or NULL if there is none. The error is not cleared
 * inside a pass or a run, while files are being written, or if memory has run out. */
static inline const char *pf_take_error(pf_ctx *cx) { return cx->api->take_error(cx); }
/* The folders that --plugin-path named. They live as long as the host. */
static inline pf_words pf_plugin_folders(pf_ctx *cx) { return cx->api->plugin_folders(cx); }
/* Runs a command such as {"run", "det"} in a new host with this one's plugin folders, and returns its exit status. */
static inline int pf_run_command(pf_ctx *cx, pf_words words) { return cx->api->run_command(cx, words); }

/* Applies each NAME=1,3,48,320 to the current graph, as --input-shape does. */
static inline pf_status pf_declare_input_shapes(pf_ctx *cx, pf_words shapes)
    { return cx->api->declare_input_shapes(cx, shapes); }
/* Makes a tensor for each input, as `run` does. If an input file's shape differs from the declared one, the
 * current graph takes the file's. Scratch, and NULL on failure. */
static inline const pf_tensor *pf_make_inputs(pf_ctx *cx, const pf_input_options *options)
    { return cx->api->make_inputs(cx, options, sizeof *options); }
/* Compares two tensors by the initial tolerance of `verify`. They agree if the error is within the bound. */
static inline pf_difference pf_compare(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
    { return cx->api->compare(cx, expected, actual); }

/* Prepares and plans a copy of the current graph. */
static inline pf_session pf_session_open(pf_ctx *cx, const pf_run_options *options)
    { return cx->api->session_open(cx, options, sizeof *options); }
/* Runs a session. Inputs and outputs are in the graph's order. Dynamic dimensions may change from run to run.
 * Outputs live until the next run, and may point into the inputs. */
static inline pf_status pf_session_run(pf_ctx *cx, pf_session session, const pf_tensor *inputs,
                                       size_t input_count, pf_tensor *outputs, size_t output_count)
    { return cx->api->session_run(cx, session, inputs, input_count, outputs, output_count); }
/* Frees a session, with its outputs. None is harmless. */
static inline void pf_session_close(pf_ctx *cx, pf_session session) { cx->api->session_close(cx, session); }

// clang-format on

#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && defined(__cpp_exceptions) && __cplusplus >= 201703L
#include <exception>

/* No exception may reach the host. Given as a callback, pf_guarded<f> turns the exceptions of f into
 * errors. */
template <auto CALLBACK, class Argument> pf_status pf_guarded(pf_ctx *cx, Argument argument) noexcept
{
    try {
        return CALLBACK(cx, argument);
    } catch (const std::exception &error) {
        return pf_fail(cx, "%s", error.what());
    }
}
#endif
#endif
