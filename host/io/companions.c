/* Paddle's toolkits keep a model's pre- and post-processing in files beside it, and do not load it without
 * them. */
#include "base/system.h"
#include "io/io.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    const char *graph, *weights; /* paths; `weights` is NULL unless there is one file of them */
} model_files;

static const char *stem_of(pf_ctx *cx, const char *path)
{
    const char *name = base_name(path), *dot = strrchr(name, '.');
    return dot ? pf_text(cx, "%.*s", (int)(dot - name), name) : name;
}

static bool is_companion(pf_ctx *cx, const char *path, const char *graph_file)
{
    static const char *const STEMS[] = {"inference", "infer_cfg", "deploy", "model", "pipeline"};
    if ((!has_suffix(path, ".yml") && !has_suffix(path, ".yaml")) || !is_file(path))
        return false;
    const char *stem = stem_of(cx, path);
    for (size_t i = 0; i < PF_COUNT(STEMS); i++)
        if (strcmp(stem, STEMS[i]) == 0)
            return true;
    return strcmp(stem, stem_of(cx, graph_file)) == 0;
}

static bool are_one_file(const char *a, const char *b)
{
    struct stat p, q;
    return stat(a, &p) == 0 && stat(b, &q) == 0 && p.st_dev == q.st_dev && p.st_ino == q.st_ino;
}

/* The file that a YAML key's value should now name, or NULL if it names none of the model's. */
static const char *successor(pf_ctx *cx, const char *key, const char *value, model_files old, model_files now)
{
    const char *name = base_name(value);
    if ((strstr(key, "model") && strcmp(name, base_name(old.graph)) == 0) ||
        (strcmp(key, "model") == 0 && format_for_name(cx, name)))
        return now.graph;
    if ((strstr(key, "param") && old.weights && strcmp(name, base_name(old.weights)) == 0) ||
        (strcmp(key, "params") == 0 && has_suffix(name, "params")))
        return now.weights;
    return NULL;
}

static const char *yaml_string(pf_ctx *cx, const char *text)
{
    if (!strpbrk(text, " :#'\"[]{},&*!|>%@`"))
        return text;
    const char *quoted = "";
    for (; *text; text++)
        quoted = pf_text(cx, *text == '\'' ? "%s%c'" : "%s%c", quoted, *text);
    return pf_text(cx, "'%s'", quoted);
}

/* In `key: value  # comment`, only a value that names one of the model's files changes. */
static const char *with_new_names(pf_ctx *cx, const char *line, model_files old, model_files now)
{
    const char *key = line + strspn(line, " "), *colon = strchr(key, ':');
    if (!colon || *key == '#')
        return line;
    const char *start = colon + 1 + strspn(colon + 1, " \t");
    bool quoted = *start == '"' || *start == '\'';
    size_t length = strcspn(start + quoted, quoted ? (const char[]){*start, '\0'} : " \t\r\n");
    const char *end = start + quoted + length,
               *path = successor(cx, pf_text(cx, "%.*s", (int)(colon - key), key),
                                 pf_text(cx, "%.*s", (int)length, start + quoted), old, now);
    return !path ? line
                 : pf_text(cx, "%.*s%s%s", (int)(start - line), line, yaml_string(cx, base_name(path)),
                           end + (quoted && *end));
}

/* With `renamed`, which holds the old files and the new, it is YAML. */
static void copy_file(pf_ctx *cx, const char *from, const char *to, const model_files *renamed)
{
    if (pf_check(cx) || are_one_file(from, to))
        return;
    FILE *file = fopen(from, "rbe");
    char *line = NULL;
    size_t room = 0;
    pf_create_file(cx, to);
    for (ssize_t length; file && (length = getline(&line, &room, file)) > 0;) {
        const char *changed = renamed ? with_new_names(cx, line, renamed[0], renamed[1]) : line;
        pf_write(cx, changed, changed == line ? (size_t)length : strlen(changed));
    }
    if (!file || ferror(file))
        pf_fail(cx, "%s: %s", from, strerror(errno));
    free(line);
    if (file)
        fclose(file);
}

/* Whether two configurations are the same, but for the names of the model's files. */
static bool say_the_same(pf_ctx *cx, const char *a, const char *b, model_files old, model_files now)
{
    FILE *files[] = {fopen(a, "rbe"), fopen(b, "rbe")};
    char *lines[2] = {NULL, NULL};
    size_t capacities[2] = {0, 0};
    bool same = files[0] && files[1];
    for (bool more = same; more && same;) {
        more = getline(&lines[0], &capacities[0], files[0]) > 0;
        same = more == (getline(&lines[1], &capacities[1], files[1]) > 0) &&
               (!more ||
                strcmp(with_new_names(cx, lines[0], old, now), with_new_names(cx, lines[1], old, now)) == 0);
    }
    for (size_t i = 0; i < PF_COUNT(files); i++) {
        free(lines[i]);
        if (files[i])
            fclose(files[i]);
    }
    return same;
}

/* A configuration serves its whole folder, so it may be another model's. */
static void protect_configuration(pf_ctx *cx, const char *from, const char *to, model_files old,
                                  model_files now)
{
    if (!is_file(to) || say_the_same(cx, from, to, old, now))
        return;
    pf_words beside = list_folder(cx, folder_of(cx, to));
    for (size_t i = 0; i < beside.len; i++)
        if (strcmp(stem_of(cx, beside.at[i]), stem_of(cx, now.graph)) != 0 &&
            format_for_name(cx, beside.at[i]) && is_graph_file(cx, beside.at[i]))
            pf_fail(cx, "that would change %s, which goes with %s; choose another folder", to, beside.at[i]);
}

/* X.pdiparams.info lists the weights for fine-tuning, so it holds only while they and the graph stay as they
 * were. */
static void stage_weight_list(pf_ctx *cx, model_files old, model_files now, bool unchanged)
{
    if (!now.weights)
        return;
    const char *from = old.weights ? pf_text(cx, "%s.info", old.weights) : "",
               *to = pf_text(cx, "%s.info", now.weights);
    if (unchanged && is_file(from))
        copy_file(cx, from, to, NULL);
    else if (!are_one_file(from, to))
        pf_remove_file(cx, to);
}

pf_status stage_companions(pf_ctx *cx, const char *path, const char *weights, bool unchanged)
{
    const store *source = host(cx)->graph->store;
    if (!source->files.len || pf_check(cx))
        return pf_check(cx);
    model_files old = {source->files.at[0].path, source_files(host(cx)->graph).weights},
                now = {path, weights};
    stage_weight_list(cx, old, now, unchanged);
    pf_words beside = list_folder(cx, folder_of(cx, old.graph));
    for (size_t i = 0; i < beside.len; i++) {
        if (!is_companion(cx, beside.at[i], old.graph))
            continue;
        const char *to = pf_text(cx, "%s/%s", folder_of(cx, path), base_name(beside.at[i]));
        protect_configuration(cx, beside.at[i], to, old, now);
        copy_file(cx, beside.at[i], to, (model_files[]){old, now});
    }
    return pf_check(cx);
}
