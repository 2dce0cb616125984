/* Parses and writes case files. */
#include "case_file.h"

#include "kit/base/text_files.h"
#include "kit/passes/regions.h"

#include <stdlib.h>

#define EXPECT "; expect:"

/* What follows `directive` on this line, or NULL. */
static const char *argument_of(const char *line, const char *directive)
{
    size_t length = strlen(directive);
    return strncmp(line, directive, length) == 0 ? line + length + strspn(line + length, " \t") : NULL;
}

static void take_directive(pf_ctx *cx, const char *line, case_file *read)
{
    const char *passes = argument_of(line, "; passes:"), *device = argument_of(line, "; device:"),
               *option = argument_of(line, "; option:");
    read->passes = passes ? passes : read->passes;
    read->device = device ? device : read->device;
    if (option)
        PUSH(cx, read->options, option);
    read->only_run |= strcmp(line, "; run") == 0;
    read->no_numbers |= argument_of(line, "; no numbers") != NULL;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

static const char *trimmed_line(pf_ctx *cx, const char *text)
{
    size_t length = strcspn(text, "\n");
    while (length && strchr(" \t\r", text[length - 1]))
        length--;
    return pf_text(cx, "%.*s", (int)length, text);
}

/* Drops blank lines and trailing whitespace, so that no case fails because of an editor. */
static const char *normalised(pf_ctx *cx, const char *text)
{
    char *tidy = pf_alloc(cx, strlen(text) + 2, 1), *end = tidy;
    for (; tidy && *text; text = next_line(text)) {
        const char *line = trimmed_line(cx, text);
        if (*line)
            end = stpcpy(stpcpy(end, line), "\n");
    }
    return tidy ? tidy : "";
}

pf_status read_case(pf_ctx *cx, const char *path, case_file *read)
{
    const char *text = read_text_file(cx, path);
    *read = (case_file){.graph = text};
    for (const char *at = text; *at && !read->expected; at = next_line(at)) {
        const char *line = trimmed_line(cx, at);
        take_directive(cx, line, read);
        if (strcmp(line, EXPECT) == 0) {
            read->graph = pf_text(cx, "%.*s", (int)(at - text), text);
            read->expected = normalised(cx, next_line(at));
        }
    }
    if (read->only_run && (read->passes || read->options.len || read->expected || read->no_numbers))
        pf_fail(cx,
                "a case with `; run` checks only numbers, so it can have no other directive but `; device:`");
    return pf_check(cx);
}

pf_status write_case(pf_ctx *cx, const char *path, const char *graph, const char *expected)
{
    const char *line_end = *graph && graph[strlen(graph) - 1] != '\n' ? "\n" : "";
    return write_text_file(cx, path,
                           expected ? pf_text(cx, "%s%s" EXPECT "\n%s", graph, line_end, expected) : graph);
}

const char *read_result(pf_ctx *cx, const char *path)
{
    const char *text = read_text_file(cx, path), *second = next_line(text);
    return argument_of(second, "weights \"")
               ? pf_text(cx, "%.*s%s", (int)(second - text), text, next_line(second))
               : text;
}

pf_status fill_weights(pf_ctx *cx)
{
    unsigned seed = 1;
    for (pf_op op = next_op_anywhere(cx, pf_root(cx)), next; op.id && !pf_check(cx); op = next) {
        next = next_op_anywhere(cx, op);
        if (!pf_op_is(cx, op, "constant") || pf_constant_bytes(cx, pf_result(cx, op, 0)).at)
            continue;
        pf_tensor noise = {pf_type_of(cx, pf_result(cx, op, 0)), NULL};
        pf_insert_before(cx, op);
        pf_value filled = pf_new_constant(cx, &noise, true);
        for (size_t i = 0; noise.data && i < (size_t)pf_element_count(&noise.type); i++)
            pf_put_float(cx, &noise, i, rand_r(&seed) / (double)RAND_MAX - 0.5);
        pf_replace(cx, op, &filled, 1);
    }
    return pf_check(cx);
}
