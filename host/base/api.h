/* Declares the host's implementation of each slot of the function table, as sdk_SLOT. */
#ifndef HOST_API_H
#define HOST_API_H

#include <pf.h>

// clang-format off
#define API_SLOTS(X) \
    X(set_error) X(skip) X(locate_error) X(check) X(alloc) X(text) X(describe) \
    X(add_ops) X(add_format) X(add_pattern) X(add_pass) X(add_lowerings) X(add_device) X(add_command) \
    X(schema_at) X(option) \
    X(root) X(id_limit) X(op_exists) X(op_name) X(schema_of) X(is_removable) X(operand_count) X(operand) \
    X(result_count) X(result) X(operands_at) X(results_at) \
    X(block_count) X(block_at) X(argument_count) X(argument) X(parent_block) \
    X(parent_op) X(first_op) X(last_op) X(next_op) X(previous_op) X(next_op_within) X(producer) \
    X(defining_block) X(use_count) X(first_use) X(next_use) X(user) X(type_of) X(type_text) X(name) \
    X(attr) X(attr_at) \
    X(known) X(constant_bytes) X(get_float) X(get_int) X(put_float) X(put_int) \
    X(insert_before) X(insert_at_end) X(create) X(infer) X(add_block) X(new_constant) X(mapped_weight) \
    X(placeholder) X(set_type) X(set_name) X(set_attr) X(set_operand) X(replace_uses) X(replace) X(move) \
    X(erase) X(evaluate) X(try_pass) \
    X(origin) X(set_origin) X(source_file) X(is_untouched) X(map_file) X(create_file) X(write) \
    X(remove_file) \
    X(thread_count) X(parallel) X(size_result) X(reserve_result) X(set_offsets) \
    X(load) X(clone) X(select) X(close) X(run_pipeline) X(save) X(session_open) X(session_run) \
    X(session_close) \
    X(extension) \
    X(note) X(set_note) X(parse_flags) X(fail_unknown) X(take_error) X(plugin_folders) \
    X(sort) X(declare_input_shapes) X(make_inputs) X(compare) X(file_name_for) X(is_graph_file_name) \
    X(remove_model) X(fit_target) X(begin_files) X(end_files) X(read_npy) X(write_npy) X(keep) X(skip_op) \
    X(add_extension) X(require_extension) X(set_user_data) X(user_data) X(add_op_mappings) X(op_mapping) \
    X(pack_once) X(device_option) \
    X(fail_out_of_memory) X(with_scratch) X(current_graph) X(source_path)
// clang-format on

#define DECLARE_SLOT(slot) __typeof__(*((struct pf_api *)0)->slot) sdk_##slot;
API_SLOTS(DECLARE_SLOT)

/* The host's copy of a plugin's op, format, lowering or device, with the user data that it was registered
 * with. */
#define WITH_USER_DATA(type) \
    struct {                 \
        type def;            \
        void *user_data;     \
    }
#define USER_DATA_OF(copy) (*(void *const *)((copy) + 1))

/* Copies a plugin's struct, which ends sooner if it was built against an older header. The rest is zeroed. */
void copy_sized(void *to, size_t size, const void *from, size_t size_given);

#endif
