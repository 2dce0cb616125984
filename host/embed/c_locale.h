/* The slots of the function table that run in the C locale, as in_c_locale_SLOT. */
#ifndef HOST_C_LOCALE_H
#define HOST_C_LOCALE_H

#include "base/api.h"

// clang-format off
#define LOCALE_SENSITIVE_SLOTS(X) \
    X(const pf_schema *, schema_at, (pf_ctx *cx, size_t index), (cx, index)) \
    X(pf_op, create, (pf_ctx *cx, const char *name, const pf_value *operands, size_t operand_count, \
                      const pf_attr *attrs, size_t attr_count, size_t result_count), \
      (cx, name, operands, operand_count, attrs, attr_count, result_count)) \
    X(pf_status, infer, (pf_ctx *cx, pf_op op), (cx, op)) \
    X(pf_status, evaluate, (pf_ctx *cx, pf_op op, pf_value *results), (cx, op, results)) \
    X(pf_graph, load, (pf_ctx *cx, const char *model, const char *params), (cx, model, params)) \
    X(pf_status, run_pipeline, (pf_ctx *cx, const char *name), (cx, name)) \
    X(pf_status, save, (pf_ctx *cx, const char *path), (cx, path)) \
    X(pf_status, sort, (pf_ctx *cx), (cx)) \
    X(pf_status, fit_target, (pf_ctx *cx, const char *target, const char *path, bool refuse), \
      (cx, target, path, refuse)) \
    X(const char *, file_name_for, (pf_ctx *cx, const char *format, const char *target), (cx, format, target)) \
    X(bool, is_graph_file_name, (pf_ctx *cx, const char *path), (cx, path)) \
    X(pf_status, remove_model, (pf_ctx *cx, const char *path), (cx, path)) \
    X(pf_status, end_files, (pf_ctx *cx), (cx)) \
    X(pf_status, read_npy, (pf_ctx *cx, const char *path, pf_tensor *tensor), (cx, path, tensor)) \
    X(pf_status, parse_flags, (pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands), \
      (cx, usage, argc, argv, operands)) \
    X(pf_status, declare_input_shapes, (pf_ctx *cx, pf_words shapes), (cx, shapes)) \
    X(const pf_tensor *, make_inputs, (pf_ctx *cx, const pf_input_options *options, size_t size), \
      (cx, options, size)) \
    X(pf_session, session_open, (pf_ctx *cx, const pf_run_options *options, size_t size), (cx, options, size)) \
    X(pf_status, session_run, (pf_ctx *cx, pf_session session, const pf_tensor *inputs, size_t input_count, \
                               pf_tensor *outputs, size_t output_count), \
      (cx, session, inputs, input_count, outputs, output_count))
// clang-format on

#define DECLARE_WRAPPER(type, slot, parameters, arguments) type in_c_locale_##slot parameters;
LOCALE_SENSITIVE_SLOTS(DECLARE_WRAPPER)

#endif
