/* A folder is known by its inode. The entry itself need not exist. */
#include "entries.h"

#include "kit/base/text_files.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

folder_entry entry_at(const char *path)
{
    char folder[PATH_MAX];
    struct stat info;
    snprintf(folder, sizeof folder, "%.*s.", (int)(file_name_in(path) - path), path);
    return stat(folder, &info) == 0 ? (folder_entry){path, info.st_dev, info.st_ino} : (folder_entry){path};
}

bool is_same_entry(folder_entry a, folder_entry b)
{
    if (!a.folder || a.folder != b.folder || a.device != b.device ||
        strcasecmp(file_name_in(a.path), file_name_in(b.path)) != 0)
        return false;
    struct stat p, q; /* some file systems ignore letter case */
    return strcmp(file_name_in(a.path), file_name_in(b.path)) == 0 ||
           (lstat(a.path, &p) == 0 && lstat(b.path, &q) == 0 && p.st_ino == q.st_ino);
}
