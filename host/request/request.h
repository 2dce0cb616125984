/* What a command line, or a call that stands for one, asks for. */
#ifndef HOST_REQUEST_H
#define HOST_REQUEST_H

#include "base/context.h"

#include <pf_report.h>

typedef LIST(const char *) word_list;

typedef struct {
    const char *models[2];
    const char *output, *params, *passes, *pipeline, *output_dir, *device, *dump, *target, *trace;
    pf_words inputs, input_shapes, lods, skips, print_after, why, pass_options, device_options;
    long threads, repeat, seed, max_memory;
    double timeout;
    double tolerance; /* NaN unless it is given */
    bool verify, json, reference, tf32, explain, values, profile;
} request;

static inline pf_run_options run_options_of(const request *asked)
{
    return (pf_run_options){.device = asked->device,
                            .pipeline = asked->pipeline,
                            .threads = (unsigned)asked->threads,
                            .reference = asked->reference,
                            .tf32 = asked->tf32,
                            .timeout = asked->timeout,
                            .max_memory = (size_t)asked->max_memory << 20,
                            .device_options = asked->device_options};
}

#endif
