/* model_files: the policy on a model's files, for the host, which only stages and renames them. */
#include "model_files.h"

PF_PLUGIN(cx)
{
    pf_add_extension(cx, PF_WRITE_GUARD_EXTENSION, &WRITE_GUARD);
    pf_add_extension(cx, PF_FILE_NAMES_EXTENSION, &FILE_NAMES);
}
