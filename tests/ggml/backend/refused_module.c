/* A module of another version, or else one that sees another copy of the engine. */
#include "backend/module/entry.h"

#ifdef IS_STALE
enum { VERSION = BACKEND_INTERFACE_VERSION - 1 };
#else
enum { VERSION = BACKEND_INTERFACE_VERSION };
#endif

GGML_API const struct module_entry ggml_backend_module;
const struct module_entry ggml_backend_module = {.interface_version = VERSION};
