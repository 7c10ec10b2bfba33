/* Compiled into each module, with MODULE_REG naming its function. */
#include "backend/module/entry.h"

ggml_backend_reg_t MODULE_REG(void);

GGML_API const struct module_entry ggml_backend_module;
const struct module_entry ggml_backend_module = {BACKEND_INTERFACE_VERSION, ggml_last_error, MODULE_REG};
