/* Where a model comes from: a GGUF file, a checkpoint folder or a repository on the hub. */
#pragma once

#include "flags/flags.h"

struct model_source {
    const char *path; /* a GGUF file or a checkpoint folder */
    const char *repo; /* OWNER/NAME or OWNER/NAME:QUANT */
    const char *file; /* within the repository */
    const char *token;
    bool offline;
    enum ggml_type convert_type; /* for a checkpoint, unless `repo` names another */
};

struct model_source model_source_default(void);

/* -m and -hf; and, apart for programs that take several models, the flags that say how to fetch one. */
struct flag_group model_name_flags(struct model_source *source);
struct flag_group model_fetch_flags(struct model_source *source);

/* Returns the path of a GGUF file, to free. It first downloads and converts whatever the cache lacks. */
char *model_source_resolve(const struct model_source *source);
