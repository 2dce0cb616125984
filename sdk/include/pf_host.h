/* pf_host.h: Passforge inside another program. Link libpassforge. Calls date from ABI 1.0,
 * unless they say otherwise.
 *
 * Most programs need only the pf_model calls. Since 1.1, any number of threads may call one model at once,
 * but for pf_model_close. Its runs then overlap, and its other calls take turns. */
#ifndef PF_HOST_H
#define PF_HOST_H

#include "pf.h"

/* ---- Models ----
 *
 * A call that fails returns PF_FAILED, and pf_model_error says why. The model can still be used, unless it
 * was its loading that failed. No call keeps a string or a tensor that it is given. */

typedef struct pf_model pf_model;

/* Zeroed, or NULL, means the defaults. */
typedef struct {
    const char *params;      /* the weight file, where it cannot be found */
    pf_words input_shapes;   /* each like "x=1,3,48,320": fixes or overrides an input's sizes */
    pf_words plugin_folders; /* searched first */
} pf_load_options;

/* An input or an output. A size below 0 is a dynamic dimension. */
typedef struct {
    const char *name;
    pf_type type;
} pf_port;

typedef struct {
    const pf_port *at;
    size_t len;
} pf_ports;

/* For bindings in other languages. `size` is that of the options, to which later versions may append. */
PF_EXPORT pf_model *pf_model_load_sized(const char *path, const pf_load_options *options, size_t size);
PF_EXPORT pf_model *pf_model_load_memory_sized(const void *graph_bytes, size_t graph_size,
                                               const void *weights, size_t weights_size,
                                               const pf_load_options *options, size_t size);
PF_EXPORT pf_status pf_model_prepare_sized(pf_model *model, const pf_run_options *options, size_t size);

/* Reads a graph file, path prefix or folder. Ask pf_model_error whether that worked, and close the result
 * either way. The model keeps a private copy of its files, so anything may be done to them afterwards. */
static inline pf_model *pf_model_load(const char *path, const pf_load_options *options)
{
    return pf_model_load_sized(path, options, sizeof *options);
}

/* Since 1.1. As pf_model_load, from the content of a graph file and of its weight file, which may be NULL. It
 * reads and writes no file, so a model that needs any other fails. The options' `params` must be NULL. */
static inline pf_model *pf_model_load_memory(const void *graph_bytes, size_t graph_size, const void *weights,
                                             size_t weights_size, const pf_load_options *options)
{
    return pf_model_load_memory_sized(graph_bytes, graph_size, weights, weights_size, options,
                                      sizeof *options);
}

/* No other call may be under way, and no runner borrowed. */
PF_EXPORT void pf_model_close(pf_model *model);

/* Why loading failed, or else the calling thread's last optimize, save, prepare or run; or NULL. It lives
 * until the thread's next such call. A thread that has made none gets the error of the last thread that did.
 */
PF_EXPORT const char *pf_model_error(const pf_model *model);

/* In the order that pf_model_run has them. They live until the model is optimised or closed. */
PF_EXPORT pf_ports pf_model_inputs(const pf_model *model);
PF_EXPORT pf_ports pf_model_outputs(const pf_model *model);

/* Runs a pipeline, given by name or as a file; NULL is "default". On failure the model is as it was. */
PF_EXPORT pf_status pf_model_optimize(pf_model *model, const char *pipeline);

/* Writes as `passforge convert` does: the name chooses the format, and `target` may be NULL. On failure,
 * existing files stay as they were. */
PF_EXPORT pf_status pf_model_save(pf_model *model, const char *path, const char *target);

/* Plans the runs that follow, on a copy of the graph as it is now. The copy goes through a pipeline, so there
 * is no need to optimise first. `options` may be NULL. On failure the earlier plan is kept. */
static inline pf_status pf_model_prepare(pf_model *model, const pf_run_options *options)
{
    return pf_model_prepare_sized(model, options, sizeof *options);
}

/* Runs the model, having prepared it for the CPU if it never was. Dynamic dimensions may change from run to
 * run. Since 1.1, so may the sizes that the file declares, unless `input_shapes` gave them or the model was
 * optimised by a pipeline other than "default". The first run at another size plans again.
 *
 * Outputs are read-only, and live until the calling thread runs the model again or the model is closed. Once
 * that thread has ended, any run may overwrite them. Since 1.1, they may be the next run's inputs. */
PF_EXPORT pf_status pf_model_run(pf_model *model, const pf_tensor *inputs, size_t input_count,
                                 pf_tensor *outputs, size_t output_count);

/* Since 1.1. Frees the buffers of past runs, but not the plan or the outputs. The next run allocates again.
 * This happens by itself after a run that needed far more than the recent ones. */
PF_EXPORT void pf_model_release_memory(pf_model *model);

/* ---- Runners. Since 1.1. ----
 *
 * A runner shares a model's plan and packed weights, and has buffers and an error of its own. One thread at a
 * time may use it. Runners save pf_model_run's copy of the outputs, and suit tasks that move between threads.
 */

typedef struct pf_runner pf_runner;

/* Opens a runner on the model's current plan, having prepared the model for the CPU if it never was. The
 * runner has that plan's options, observers included, and keeps the plan when the model is prepared again or
 * closed. NULL on failure, and pf_model_error says why. */
PF_EXPORT pf_runner *pf_runner_open(pf_model *model);
/* As pf_runner_open, but lends one of the runners that pf_model_run uses, until pf_runner_close returns it.
 * It waits while all are in use, so a thread must borrow only one at a time. On failure `*runner` is NULL. */
PF_EXPORT pf_status pf_runner_borrow(pf_model *model, pf_runner **runner);
/* As pf_model_run, but outputs may point into the inputs, and live until the runner is run again or closed.
 * So an output must be copied before it can be the next run's input. */
PF_EXPORT pf_status pf_runner_run(pf_runner *runner, const pf_tensor *inputs, size_t input_count,
                                  pf_tensor *outputs, size_t output_count);
/* Since 1.1. As pf_runner_run, with the outputs left in the device's memory. An input is there too if its
 * `type.device` names the device, such as "cuda" or "cuda:1". The run waits for CUDA's legacy default stream;
 * work on another stream that makes an input must be complete. */
PF_EXPORT pf_status pf_runner_run_on_device(pf_runner *runner, const pf_tensor *inputs, size_t input_count,
                                            pf_tensor *outputs, size_t output_count);
/* Since 1.1. Copies such an output, on a GPU, into a DLPack tensor that lives until its deleter is called.
 * NULL on failure. */
PF_EXPORT struct DLManagedTensor *pf_runner_export(pf_runner *runner, const pf_tensor *output);
/* Since 1.1. The deleter of an exported tensor must then be called once more, as for a second consumer. */
PF_EXPORT void pf_dlpack_retain(struct DLManagedTensor *exported);
/* Why the last run failed, or NULL. It lives until the next run. */
PF_EXPORT const char *pf_runner_error(const pf_runner *runner);
/* NULL is harmless. */
PF_EXPORT void pf_runner_close(pf_runner *runner);

/* ---- Hosts, for a program that reads or edits graphs through pf.h, as a plugin's command does ---- */

/* Finds plugins in the given folders, then in PASSFORGE_PLUGIN_PATH, then beside the library. NULL when out
 * of memory. Hosts share nothing, so each thread may have its own. */
PF_EXPORT pf_ctx *pf_host_open(const char *const *plugin_folders, size_t count);
PF_EXPORT void pf_host_close(pf_ctx *cx);

/* The error's message, or NULL. It lives until the error is cleared. */
PF_EXPORT const char *pf_host_error(pf_ctx *cx);
/* Forgets the error, and frees the scratch memory that the caller was given. */
PF_EXPORT void pf_host_reset(pf_ctx *cx);

/* Since 1.1. The default number of threads: the CPUs in the affinity mask, within the cgroup's quota. */
PF_EXPORT unsigned pf_host_cpu_count(void);

/* The library's release, such as "1.2.0". Static. */
PF_EXPORT const char *pf_host_version(void);

/* The `passforge` command. Returns its exit status. */
PF_EXPORT int pf_host_main(int argc, char **argv);

#endif
