/* Finds the models under a folder by their files' names, so that a damaged one is found too. */
#include "score.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folders above the one being searched, so that a symbolic link back to one of them is not followed. */
typedef struct ancestor {
    struct stat info;
    const struct ancestor *parent;
} ancestor;

static bool is_pir(const char *path)
{
    char start[256] = "";
    FILE *file = fopen(path, "re");
    bool found = file && fread(start, 1, sizeof start - 1, file) && strstr(start, "\"base_code\"");
    if (file)
        fclose(file);
    return found;
}

/* Many .json and model.py files are not models, so those need more evidence than their names. */
static bool is_model(pf_ctx *cx, const char *folder, const char *name, const char *path)
{
    const char *extension = strrchr(name, '.');
    if (!pf_is_graph_file_name(cx, name))
        return false;
    if (extension && strcmp(extension, ".py") == 0)
        return access(pf_text(cx, "%s/graph_net.json", folder), F_OK) == 0;
    return !extension || strcmp(extension, ".json") != 0 || is_pir(path);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void search_folder(pf_ctx *cx, const char *folder, const ancestor *here, word_list *models)
{
    for (const ancestor *above = here->parent; above; above = above->parent)
        if (above->info.st_dev == here->info.st_dev && above->info.st_ino == here->info.st_ino)
            return;
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        pf_fail(cx, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *path = strcmp(folder, ".") == 0
                                                           ? pf_text(cx, "%s", name)
                                                           : pf_text(cx, "%s/%s", folder, name);
        ancestor entry = {.parent = here};
        bool seen = *name != '.' && !pf_check(cx) && stat(path, &entry.info) == 0;
        if (seen && S_ISDIR(entry.info.st_mode))
            search_folder(cx, path, &entry, models);
        else if (seen && S_ISREG(entry.info.st_mode) && is_model(cx, folder, name, path))
            PUSH(cx, *models, path);
        free(entries[i]);
    }
    free(entries);
}

/* A model has one name, however its folder was typed, so that its record is found again. */
static const char *normalised(pf_ctx *cx, const char *path)
{
    while (strncmp(path, "./", 2) == 0 && path[strspn(path, "./")])
        path += 1 + strspn(path + 1, "/");
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return pf_text(cx, "%.*s", (int)length, path);
}

word_list find_models(pf_ctx *cx, pf_words paths)
{
    word_list models = {0};
    for (size_t i = 0; i < paths.len && !pf_check(cx); i++) {
        const char *path = normalised(cx, paths.at[i]);
        ancestor top = {0};
        size_t before = models.len;
        if (stat(path, &top.info) != 0)
            pf_fail(cx, "%s: %s", path, strerror(errno));
        else if (S_ISDIR(top.info.st_mode))
            search_folder(cx, path, &top, &models);
        else
            PUSH(cx, models, path);
        if (models.len == before)
            pf_fail(cx, "%s: this folder holds no model", path);
    }
    return models;
}
