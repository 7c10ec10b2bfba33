/* The one symbol that a module exports. */
#pragma once

#include "backend/interface.h"

#define MODULE_SYMBOL "ggml_backend_module"

struct module_entry {
    int interface_version; /* stays first in every version */
    /* As the module sees it. Another address means that it brought a second copy of the engine. */
    const struct ggml_error *(*last_error)(void);
    ggml_backend_reg_t (*reg)(void);
};
