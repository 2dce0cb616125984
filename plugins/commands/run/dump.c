/* A name that is computed more than once, as in a loop, gets a file for each time: NAME.npy, NAME#2.npy, ...
 */
#include "dump.h"

#include "kit/base/ports.h"

#include <ctype.h>
#include <stdio.h>

/* Escapes a name from the model, so that its file is neither hidden nor outside the folder. */
static const char *file_name_of(pf_ctx *cx, const char *name)
{
    char *escaped = pf_alloc(cx, 3 * strlen(name) + 1, 1), *end = escaped;
    for (const unsigned char *c = (const unsigned char *)name; escaped && *c; c++)
        end += sprintf(
            end, isalnum(*c) || strchr("_-@", *c) || (*c == '.' && end > escaped) ? "%c" : "%%%02X", *c);
    return escaped ? escaped : "";
}

static void write_value(pf_ctx *cx, void *observer, const char *name, const pf_tensor *value)
{
    dump *into = observer;
    size_t *count = table_get(&into->written, name);
    if (!count)
        return;
    const char *repeat = ++*count > 1 ? pf_text(cx, "#%zu", *count) : "";
    into->files++;
    into->failed |=
        pf_write_npy(cx, pf_text(cx, "%s/values/%s%s.npy", into->folder, file_name_of(cx, name), repeat),
                     value) != PF_OK;
}

static void want(pf_ctx *cx, dump *into, const char *name)
{
    table_put(cx, &into->written, name, pf_alloc(cx, 1, sizeof(size_t)));
}

static void want_listed(pf_ctx *cx, dump *into, const char *name, value_list values)
{
    LIST(const char *) known = {0};
    for (size_t i = 0; i < values.len; i++) {
        const char *own = pf_name(cx, values.at[i]);
        if (strcmp(own, name) == 0 && pf_type_of(cx, values.at[i]).kind != PF_TENSOR)
            pf_fail(cx, "%s is no tensor, so it cannot be dumped", name);
        if (strcmp(own, name) == 0) {
            want(cx, into, own);
            return;
        }
        PUSH(cx, known, own);
    }
    pf_fail_unknown(cx, "value", name, (pf_words){known.at, known.len});
}

pf_status begin_dump(pf_ctx *cx, const request *asked, dump *into, pf_run_options *options)
{
    value_list values = named_values(cx);
    bool all = strcmp(asked->dump, "all") == 0;
    into->folder = *asked->output_dir ? asked->output_dir : ".";
    for (size_t i = 0; all && i < values.len; i++)
        if (!pf_op_is(cx, pf_producer(cx, values.at[i]), "constant"))
            want(cx, into, pf_name(cx, values.at[i]));
    for (const char *rest = asked->dump; !all && *(rest += strspn(rest, ",")); rest += strcspn(rest, ","))
        want_listed(cx, into, pf_text(cx, "%.*s", (int)strcspn(rest, ","), rest), values);
    options->reference = options->observe_nested = true;
    options->observe = write_value;
    options->observer = into;
    return pf_check(cx);
}

void dump_given_values(pf_ctx *cx, dump *into, const pf_tensor *inputs)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        pf_tensor constant;
        const char *name = pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "";
        if (pf_op_is(cx, op, "input"))
            write_value(cx, into, name, inputs++);
        else if (pf_op_is(cx, op, "constant") && table_get(&into->written, name) &&
                 pf_known(cx, pf_result(cx, op, 0), &constant))
            write_value(cx, into, name, &constant);
    }
}
