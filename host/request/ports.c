/* Lists a graph's inputs and outputs, and declares the inputs' sizes. */
#include "base/api.h"
#include "base/suggest.h"
#include "io/io.h"
#include "ir/handles.h"
#include "request/inputs.h"

port_list ports_of(pf_ctx *cx, const char *kind)
{
    size_t count = 0;
    PF_EACH_OP(cx, op, pf_body(cx))
        count += pf_op_is(cx, op, kind);
    port_list ports = {pf_alloc(cx, count, sizeof(port)), 0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (ports.at && pf_op_is(cx, op, kind))
            ports.at[ports.len++] =
                (port){pf_attr_string(cx, op, "name"),
                       pf_result_count(cx, op) ? pf_result(cx, op, 0) : pf_operand(cx, op, 0)};
    return ports;
}

value_list named_values(pf_ctx *cx)
{
    value_list values = {pf_alloc(cx, pf_id_limit(cx), sizeof(pf_value)), 0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; values.at && i < pf_result_count(cx, op); i++)
            if (*pf_name(cx, pf_result(cx, op, i)))
                values.at[values.len++] = pf_result(cx, op, i);
    return values;
}

const port *assigned_input(pf_ctx *cx, port_list inputs, const char *assignment, const char **value)
{
    suggestion best = {.typed = pf_text(cx, "%.*s", (int)strcspn(assignment, "="), assignment)};
    for (const port *input = inputs.at; input < inputs.at + inputs.len; input++) {
        size_t length = strlen(input->name);
        if (strncmp(assignment, input->name, length) == 0 && assignment[length] == '=') {
            *value = assignment + length + 1;
            return input;
        }
        suggestion_offer(&best, input->name);
    }
    fail_unknown(cx, "input", &best);
    return NULL;
}

/* What the file declared for opaque ops' results held only for the sizes that it declared for the inputs. */
static void forget_declared_sizes(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_schema_of(cx, op) && i < pf_result_count(cx, op); i++) {
            pf_type type = pf_type_of(cx, pf_result(cx, op, i));
            if (type.kind == PF_TENSOR)
                pf_set_type(cx, pf_result(cx, op, i), pf_tensor_type(type.dtype, type.rank, NULL));
        }
}

pf_status check_input_rank(pf_ctx *cx, const port *input, pf_type type)
{
    pf_type declared = pf_type_of(cx, input->value);
    if (declared.rank != type.rank && declared.rank != PF_UNKNOWN)
        return pf_fail(cx, "input %s is %s in the model, so it cannot be %s", input->name,
                       pf_type_text(cx, declared), pf_type_text(cx, type));
    return pf_check(cx);
}

pf_status declare_input(pf_ctx *cx, const port *input, pf_type type)
{
    pf_type declared = pf_type_of(cx, input->value);
    if (check_input_rank(cx, input, type))
        return PF_FAILED;
    bool holds = true;
    for (int axis = 0; axis < declared.rank; axis++)
        holds &= declared.dims[axis] < 0 || declared.dims[axis] == type.dims[axis];
    if (!holds)
        forget_declared_sizes(cx);
    return pf_set_type(cx, input->value, type);
}

pf_status admit_inputs(pf_ctx *cx, const pf_tensor *tensors)
{
    port_list inputs = ports_of(cx, "input");
    bool overridden = false;
    for (size_t i = 0; i < inputs.len; i++) {
        pf_type declared = pf_type_of(cx, inputs.at[i].value);
        if (types_compatible(&declared, &tensors[i].type) ||
            declare_input(cx, &inputs.at[i], tensors[i].type))
            continue;
        pf_say(stderr, "input %s is %s, though the model declares %s", inputs.at[i].name,
               pf_type_text(cx, tensors[i].type), pf_type_text(cx, declared));
        overridden = true;
    }
    if (overridden)
        verify_graph(cx);
    return pf_locate_error(cx, "%s", graph_path(host(cx)->graph));
}

pf_status adopt_input_sizes(pf_ctx *cx, pf_graph other)
{
    port_list inputs = ports_of(cx, "input");
    graph *own = host(cx)->graph;
    pf_select(cx, other);
    port_list theirs = ports_of(cx, "input");
    const graph *narrower = host(cx)->graph;
    host(cx)->graph = own;
    for (size_t i = 0; i < inputs.len && i < theirs.len; i++) {
        pf_type type = pf_type_of(cx, inputs.at[i].value),
                fixed = value_at(narrower, theirs.at[i].value.id)->type;
        for (int axis = 0; axis < type.rank && type.rank == fixed.rank; axis++)
            type.dims[axis] =
                type.dims[axis] < 0 && fixed.dims[axis] >= 0 ? fixed.dims[axis] : type.dims[axis];
        pf_set_type(cx, inputs.at[i].value, type);
    }
    return pf_check(cx);
}
