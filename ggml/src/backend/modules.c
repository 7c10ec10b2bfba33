#include "backend/modules.h"

#include "backend/module/entry.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static ggml_backend_reg_t enter(const struct module_entry *entry) {
    if (!entry) {
        ggml_set_error(GGML_ERROR_INVALID, "it is not one of Cria's backend modules");
    } else if (entry->interface_version != BACKEND_INTERFACE_VERSION) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "its interface has version %d, but this library's has %d",
                       entry->interface_version, BACKEND_INTERFACE_VERSION);
    } else if (entry->last_error != ggml_last_error) {
        ggml_set_error(GGML_ERROR_UNSUPPORTED, "only a program that links the shared libggml can use it");
    } else {
        return entry->reg();
    }
    return NULL;
}

/* A module is never closed: buffer types live as long as the process, and drivers leave threads behind. */
ggml_backend_reg_t module_open(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        ggml_set_error(GGML_ERROR_IO, "%s", dlerror());
        return NULL;
    }
    ggml_backend_reg_t reg = enter(dlsym(library, MODULE_SYMBOL));
    if (!reg) ggml_prefix_error("%s", path);
    return reg;
}

static bool is_in(const char *folder, const char *name, char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s/libggml-%s.so", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

/* A relative name would depend on the working directory. */
static bool is_beside(const char *file, const char *name, char path[PATH_MAX]) {
    char resolved[PATH_MAX];
    return file && file[0] == '/' && realpath(file, resolved) && is_in(dirname(resolved), name, path);
}

static const char *library_file(void) {
    Dl_info info;
    return dladdr((void *)module_find, &info) ? info.dli_fname : NULL;
}

ggml_backend_reg_t module_find(const char *name, const char *folder) {
    char path[PATH_MAX];
    if (folder ? is_in(folder, name, path)
               : is_beside(library_file(), name, path) || is_beside("/proc/self/exe", name, path))
        return module_open(path);
    ggml_set_error(GGML_ERROR_UNSUPPORTED, "there is no libggml-%s.so %s%s", name,
                   folder ? "in " : "beside libggml or the program", folder ? folder : "");
    return NULL;
}

void *backend_module_function(const char *name, const char *function) {
    ggml_backend_reg_t reg = backend_module_reg(name);
    void *address = ggml_backend_reg_get_proc_address(reg, function);
    if (reg && !address) ggml_set_error(GGML_ERROR_UNSUPPORTED, "the %s backend has no %s", reg->name, function);
    return address;
}
