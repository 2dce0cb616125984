/* `passforge extract`. */
#include "decompose.h"
#include "kit/cut/names.h"

#include <pf_files.h>
#include <pf_report.h>

typedef struct {
    parts_request parts;
    const char *inputs, *outputs, *before;
} request;

static pf_status parse_request(pf_ctx *cx, int argc, char **argv, request *asked)
{
    // clang-format off
    const pf_flag flags[] = {
        {"--output", "FILE|DIR", PF_FLAG_TEXT, &asked->parts.model.output, "(or -o) X.pdmodel, X.json or X.pfir; for --before, a folder"},
        {"--inputs", "A,B", PF_FLAG_TEXT, &asked->inputs, "values to start from, beside the model's inputs"},
        {"--outputs", "C,D", PF_FLAG_TEXT, &asked->outputs, "values to end at; default: the model's outputs"},
        {"--before", "TYPE,...", PF_FLAG_TEXT, &asked->before, "write DIR/head, and DIR/tail with these ops and all after them"},
        {"--target", "NAME|FILE", PF_FLAG_TEXT, &asked->parts.target, "who is to read it, or the head"},
        ONNX_FLAGS(asked->parts),
        CAPTURE_FLAGS(asked->parts),
        PARENT_FLAGS(asked->parts.model),
    };
    // clang-format on
    pf_usage usage = {"MODEL -o OUT", "Take the graph between named values, or cut it before an op",
                      "`passforge inspect MODEL --values` lists the names.\n\n"
                      "  passforge extract det -o out/backbone.pdmodel --outputs relu_12.tmp_0\n"
                      "  passforge extract det -o out --before multiclass_nms3",
                      flags, PF_COUNT(flags)};
    pf_status status = parse_parent_request(cx, &usage, argc, argv, &asked->parts.model);
    if (status != PF_OK)
        return status;
    if (!asked->parts.model.output)
        pf_fail(cx, "extract needs -o OUT");
    if (asked->before && (asked->inputs || asked->outputs))
        pf_fail(cx, "--before cannot go with %s", asked->inputs ? "--inputs" : "--outputs");
    if (!asked->before && asked->parts.model.format)
        pf_fail(cx, "the name after -o chooses the format; --format is for --before");
    return check_capture_flags(cx, &asked->parts);
}

static pf_op port_named(pf_ctx *cx, op_list ports, const char *name)
{
    for (size_t i = 0; i < ports.len; i++)
        if (pf_attr_is(cx, ports.at[i], "name", name))
            return ports.at[i];
    return (pf_op){0};
}

static port port_for(outline *parent, const char *name, bool as_input)
{
    pf_ctx *cx = parent->cx;
    pf_op input = port_named(cx, parent->inputs, name), output = port_named(cx, parent->outputs, name);
    if (output.id && !as_input)
        return own_output(cx, output);
    pf_value value = input.id    ? pf_result(cx, input, 0)
                     : output.id ? pf_operand(cx, output, 0)
                                 : value_named(cx, name);
    if (pf_check(cx))
        return (port){0};
    if (!input.id && obstacle_to_crossing(cx, value, parent->marks[value.id] & ~(as_input ? 0U : SEQUENCES)))
        pf_fail(cx, "it cannot be cut there, since %s", describe_obstacle(parent, value));
    port made = as_input ? input_port(parent, value) : output_port(parent, value);
    made.name = strchr(name, '#') ? made.name : name;
    return made;
}

static port_list ports_for(outline *parent, const char *names, bool inputs)
{
    pf_words words = split_at_commas(parent->cx, names);
    port_list ports = {0};
    for (size_t i = 0; i < words.len && !pf_check(parent->cx); i++) {
        port one = port_for(parent, words.at[i], inputs);
        for (size_t j = 0; j < ports.len && !pf_check(parent->cx); j++)
            if (strcmp(ports.at[j].name, one.name) == 0 || (inputs && ports.at[j].value.id == one.value.id))
                pf_fail(parent->cx, "%s is named twice", one.name);
        PUSH(parent->cx, ports, one);
    }
    return ports;
}

static json_t *json_of_ports(pf_ctx *cx, port_list ports)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ports.len; i++) {
        pf_type type = pf_type_of(cx, ports.at[i].value);
        json_array_append_new(list, pf_json_tensor(ports.at[i].name, &type));
    }
    return list;
}

static void report(pf_ctx *cx, const part *piece, const parent_request *asked)
{
    pf_say(stderr, "wrote %s: %zu op%s", asked->output, piece->ops.len, piece->ops.len == 1 ? "" : "s");
    for (size_t i = 0; i < piece->inputs.len + piece->outputs.len; i++) {
        const port *one =
            i < piece->inputs.len ? &piece->inputs.at[i] : &piece->outputs.at[i - piece->inputs.len];
        pf_say(stderr, "  %s %s: %s", i < piece->inputs.len ? "input " : "output", one->name,
               pf_type_text(cx, pf_type_of(cx, one->value)));
    }
    if (asked->json)
        pf_print_json(cx, json_pack("{s:o, s:I, s:o, s:o}", "output", pf_json_text(asked->output), "ops",
                                    (json_int_t)piece->ops.len, "inputs", json_of_ports(cx, piece->inputs),
                                    "outputs", json_of_ports(cx, piece->outputs)));
}

/* Saves a part's tensors beside its graph: for X.json, as X.input_0.npy and so on. */
static void save_tensors_beside(pf_ctx *cx, const char *path, const part *piece, const capture *captured)
{
    const char *dot = strrchr(path, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path));
    for (int inputs = 0; inputs < 2; inputs++) {
        port_list ports = inputs ? piece->inputs : piece->outputs;
        for (size_t i = 0; i < ports.len; i++)
            pf_write_npy(cx, pf_text(cx, "%.*s.%s", stem, path, tensor_file(cx, inputs, i)),
                         &captured->tensors[ports.at[i].value.id]);
    }
}

static void extract_between(outline *parent, request *asked)
{
    pf_ctx *cx = parent->cx;
    port_list inputs = ports_for(parent, asked->inputs ? asked->inputs : "", true),
              outputs = ports_for(parent, asked->outputs ? asked->outputs : "", false);
    for (size_t i = 0; !asked->outputs && i < parent->outputs.len; i++)
        PUSH(cx, outputs, own_output(cx, parent->outputs.at[i]));
    if (!outputs.len)
        pf_fail(cx, "there would be no output; name some with --outputs");
    if (pf_locate_error(cx, "%s", asked->parts.model.model))
        return;
    part piece = part_between(parent, inputs, outputs);
    rename_pass_through_outputs(parent, &piece);
    parts_request *how = &asked->parts;
    how->model.output = pf_output_path(cx, how->model.output, how->target);
    destination to = {.target = how->target, .with_tensors = how->capture};
    /* Without --capture, only the inputs are captured, for formats that store their statistics. */
    to.captured =
        capture_parts(parent, how->capture ? &piece : &(part){.inputs = piece.inputs}, 1, how, NULL);
    pf_begin_files(cx);
    if (how->capture && to.captured)
        save_tensors_beside(cx, how->model.output, &piece, to.captured);
    if (!pf_check(cx))
        save_part_model(parent, &piece, how->model.output, &to);
    if (!pf_end_files(cx))
        report(cx, &piece, &how->model);
}

static void extract_halves(outline *parent, request *asked)
{
    pf_ctx *cx = parent->cx;
    static const char *const HALVES[] = {"head", "tail"};
    const bool *flagged = units_with_types(parent, asked->before);
    division divided = flagged ? divide_before(parent, flagged) : (division){0};
    asked->parts.chain = true;
    asked->parts.folders = HALVES;
    if (pf_is_graph_file_name(cx, asked->parts.model.output))
        place_parts_beside(cx, asked->parts.model.output, &asked->parts);
    if (!pf_locate_error(cx, "%s", asked->parts.model.model))
        write_parts(parent, &divided, &asked->parts);
}

int extract_command(pf_ctx *cx, int argc, char **argv)
{
    request asked = {0};
    pf_status parsed = parse_request(cx, argc, argv, &asked);
    if (parsed != PF_OK)
        return parsed == PF_SKIPPED ? PF_EXIT_DONE : PF_EXIT_USAGE;
    pf_add_load_flags(cx, asked.parts.model.shapes.len ? 0 : PF_LOAD_DESPITE_SHAPES);
    outline parent = load_parent(cx, &asked.parts.model, false);
    const char *file = asked.parts.model.output;
    if (!pf_check(cx) && asked.before && !pf_is_graph_file_name(cx, file))
        file = pf_file_name_for(cx, asked.parts.model.format, asked.parts.target);
    if (!apply_onnx_flags(cx, asked.parts.onnx, file))
        (asked.before ? extract_halves : extract_between)(&parent, &asked);
    return pf_check(cx) ? PF_EXIT_FAILED : PF_EXIT_DONE;
}
