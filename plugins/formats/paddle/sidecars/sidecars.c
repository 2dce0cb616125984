/* Copies a model's sidecar files when it is saved. Paddle's toolkits keep pre- and post-processing in YAML
 * files beside the model, and do not load the model without them. */
#include "kit/base/text_files.h"

#include <errno.h>
#include <pf_file_hooks.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *stem_of(pf_ctx *cx, const char *path)
{
    const char *name = file_name_in(path), *dot = strrchr(name, '.');
    return dot ? pf_text(cx, "%.*s", (int)(dot - name), name) : name;
}

static bool is_configuration(pf_ctx *cx, const char *path, const char *graph_file)
{
    static const char *const STEMS[] = {"inference", "infer_cfg", "deploy", "model", "pipeline"};
    if ((!has_suffix(path, ".yml") && !has_suffix(path, ".yaml")) || !is_regular_file(path))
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
static const char *renamed_file(pf_ctx *cx, const char *key, const char *value, pf_model_files old,
                                pf_model_files now)
{
    const char *name = file_name_in(value);
    if ((strstr(key, "model") && strcmp(name, file_name_in(old.graph)) == 0) ||
        (strcmp(key, "model") == 0 && pf_is_graph_file_name(cx, name)))
        return now.graph;
    if ((strstr(key, "param") && old.weights && strcmp(name, file_name_in(old.weights)) == 0) ||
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
static const char *with_new_names(pf_ctx *cx, const char *line, pf_model_files old, pf_model_files now)
{
    const char *key = line + strspn(line, " "), *colon = strchr(key, ':');
    if (!colon || *key == '#')
        return line;
    const char *start = colon + 1 + strspn(colon + 1, " \t");
    bool quoted = *start == '"' || *start == '\'';
    size_t length = strcspn(start + quoted, quoted ? (const char[]){*start, '\0'} : " \t\r\n");
    const char *end = start + quoted + length,
               *path = renamed_file(cx, pf_text(cx, "%.*s", (int)(colon - key), key),
                                    pf_text(cx, "%.*s", (int)length, start + quoted), old, now);
    return !path ? line
                 : pf_text(cx, "%.*s%s%s", (int)(start - line), line, yaml_string(cx, file_name_in(path)),
                           end + (quoted && *end));
}

/* Unless `renamed` is NULL, the file is YAML, and the names of the model files renamed[0] become
 * renamed[1]'s. */
static void copy_file(pf_ctx *cx, const char *from, const char *to, const pf_model_files *renamed)
{
    if (pf_check(cx) || are_one_file(from, to))
        return;
    FILE *file = fopen(from, "rbe");
    char *line = NULL;
    size_t capacity = 0;
    pf_create_file(cx, to);
    for (ssize_t length; file && (length = getline(&line, &capacity, file)) > 0;) {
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
static bool are_equivalent(pf_ctx *cx, const char *a, const char *b, pf_model_files old, pf_model_files now)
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

/* Refuses to change a configuration file that another model in the same folder may be using. */
static void protect_configuration(pf_ctx *cx, const char *from, const char *to, pf_model_files old,
                                  pf_model_files now)
{
    if (!is_regular_file(to) || are_equivalent(cx, from, to, old, now))
        return;
    pf_words names = list_names(cx, folder_of(cx, to), "*");
    for (size_t i = 0; i < names.len; i++) {
        const char *other = pf_text(cx, "%s/%s", folder_of(cx, to), names.at[i]);
        if (strcmp(stem_of(cx, other), stem_of(cx, now.graph)) != 0 && pf_is_graph_file_name(cx, other) &&
            pf_is_graph_file(cx, other))
            pf_fail(cx, "that would change %s, which goes with %s; choose another folder", to, other);
    }
}

/* X.pdiparams.info lists the weights for fine-tuning, so it is valid only while they and the graph stay as
 * they were. */
static void write_weight_list(pf_ctx *cx, pf_model_files old, pf_model_files now, bool unchanged)
{
    if (!now.weights)
        return;
    const char *from = old.weights ? pf_text(cx, "%s.info", old.weights) : "",
               *to = pf_text(cx, "%s.info", now.weights);
    if (unchanged && is_regular_file(from))
        copy_file(cx, from, to, NULL);
    else if (!are_one_file(from, to))
        pf_remove_file(cx, to);
}

static pf_status write_sidecars(pf_ctx *cx, const pf_model_files *source, const pf_model_files *written,
                                bool unchanged)
{
    write_weight_list(cx, *source, *written, unchanged);
    const char *folder = folder_of(cx, source->graph);
    pf_words names = list_names(cx, folder, "*");
    for (size_t i = 0; i < names.len; i++) {
        const char *from = pf_text(cx, "%s/%s", folder, names.at[i]);
        if (!is_configuration(cx, from, source->graph))
            continue;
        const char *to = pf_text(cx, "%s/%s", folder_of(cx, written->graph), names.at[i]);
        protect_configuration(cx, from, to, *source, *written);
        copy_file(cx, from, to, (pf_model_files[]){*source, *written});
    }
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    static const pf_sidecars_api SIDECARS = {sizeof SIDECARS, write_sidecars};
    pf_add_extension(cx, PF_SIDECARS_EXTENSION, &SIDECARS);
}
