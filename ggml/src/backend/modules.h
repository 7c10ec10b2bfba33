/* Finding and opening the backends that are loaded at run time. */
#pragma once

#include "backend/interface.h"

/* Opens a module for good, and returns its registration. */
ggml_backend_reg_t module_open(const char *path);

/* The same for libggml-<name>.so in `folder`, or for NULL beside libggml or the program. */
ggml_backend_reg_t module_find(const char *name, const char *folder);

/* For a backend's public functions, which libggml forwards: the registration of this name ("cuda", "vulkan" or "rpc"),
 * loaded if need be, and one of its functions by proc_address. Both fail with the reason. */
ggml_backend_reg_t backend_module_reg(const char *name);
void *backend_module_function(const char *name, const char *function);
