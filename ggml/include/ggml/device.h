/* Devices, the registrations that offer them, and the process's list of both. Any thread may use them. */
#ifndef GGML_DEVICE_H
#define GGML_DEVICE_H

#include "backend.h"

GGML_BEGIN_DECLS

typedef struct ggml_backend_reg *ggml_backend_reg_t;

/* Devices */

enum ggml_backend_dev_type {
    GGML_BACKEND_DEVICE_TYPE_CPU,
    GGML_BACKEND_DEVICE_TYPE_GPU,
    GGML_BACKEND_DEVICE_TYPE_IGPU,
    GGML_BACKEND_DEVICE_TYPE_ACCEL,
    GGML_BACKEND_DEVICE_TYPE_META,
};

struct ggml_backend_dev_caps {
    bool async;
    bool host_buffer;
    bool buffer_from_host_ptr;
    bool events;
};

struct ggml_backend_dev_props {
    const char *name;
    const char *description;
    size_t memory_free;
    size_t memory_total;
    enum ggml_backend_dev_type type;
    const char *device_id; /* NULL if it has none */
    struct ggml_backend_dev_caps caps;
};

GGML_API const char *ggml_backend_dev_name(ggml_backend_dev_t device);
GGML_API const char *ggml_backend_dev_description(ggml_backend_dev_t device);
GGML_API void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t *free, size_t *total);
GGML_API enum ggml_backend_dev_type ggml_backend_dev_type(ggml_backend_dev_t device);
GGML_API void ggml_backend_dev_get_props(ggml_backend_dev_t device, struct ggml_backend_dev_props *props);
GGML_API ggml_backend_reg_t ggml_backend_dev_backend_reg(ggml_backend_dev_t device);
GGML_API ggml_backend_t ggml_backend_dev_init(ggml_backend_dev_t device, const char *params);
GGML_API ggml_backend_buffer_type_t ggml_backend_dev_buffer_type(ggml_backend_dev_t device);
/* Host memory that the device reads and writes fastest, or NULL if it has no such type. */
GGML_API ggml_backend_buffer_type_t ggml_backend_dev_host_buffer_type(ggml_backend_dev_t device);
GGML_API ggml_backend_buffer_t ggml_backend_dev_buffer_from_host_ptr(ggml_backend_dev_t device, void *ptr, size_t size,
                                                                     size_t max_tensor_size);
GGML_API bool ggml_backend_dev_supports_op(ggml_backend_dev_t device, const struct ggml_tensor *op);
GGML_API bool ggml_backend_dev_supports_buft(ggml_backend_dev_t device, ggml_backend_buffer_type_t buft);
/* Whether the op has so much work that copying its weights to the device, each time, pays. */
GGML_API bool ggml_backend_dev_offload_op(ggml_backend_dev_t device, const struct ggml_tensor *op);

/* The device's other buffer types for weights, the best first, ended by NULL. */
GGML_API ggml_backend_buffer_type_t *ggml_backend_dev_get_extra_bufts(ggml_backend_dev_t device);

/* Registrations */

GGML_API const char *ggml_backend_reg_name(ggml_backend_reg_t reg);
GGML_API size_t ggml_backend_reg_dev_count(ggml_backend_reg_t reg);
GGML_API ggml_backend_dev_t ggml_backend_reg_dev_get(ggml_backend_reg_t reg, size_t index);

/* Finds an optional function by name, or returns NULL. The name of each is that of its type below, without "_t". */
GGML_API void *ggml_backend_reg_get_proc_address(ggml_backend_reg_t reg, const char *name);

struct ggml_backend_feature {
    const char *name; /* NULL ends a list */
    const char *value;
};

typedef void (*ggml_backend_set_n_threads_t)(ggml_backend_t backend, int n_threads);
typedef void (*ggml_backend_set_abort_callback_t)(ggml_backend_t backend, ggml_abort_callback abort_callback,
                                                  void *abort_callback_data);
typedef ggml_backend_buffer_type_t *(*ggml_backend_dev_get_extra_bufts_t)(ggml_backend_dev_t device);
typedef struct ggml_backend_feature *(*ggml_backend_get_features_t)(ggml_backend_reg_t reg);

/* The list. Names match in any case, and the CPU comes first.
 *
 * Other backends are modules, libggml-NAME.so, which need the shared libggml. Those beside it or beside the program are
 * loaded when the list is first searched for anything but the CPU. A module that lacks its driver is left out. */

GGML_API void ggml_backend_load_all(void);
/* Looks in this folder instead. NULL means the usual places. */
GGML_API void ggml_backend_load_all_from_path(const char *dir_path);
/* Loads and registers one module. NULL if it cannot be loaded, or belongs to another version. */
GGML_API ggml_backend_reg_t ggml_backend_load(const char *path);
/* Takes a registration and its devices off the list. What was made from them stays valid. */
GGML_API void ggml_backend_unload(ggml_backend_reg_t reg);

/* Adds a registration with the devices that it has now, or one device. Nothing is listed twice. */
GGML_API void ggml_backend_register(ggml_backend_reg_t reg);
GGML_API void ggml_backend_device_register(ggml_backend_dev_t device);

GGML_API size_t ggml_backend_reg_count(void);
GGML_API ggml_backend_reg_t ggml_backend_reg_get(size_t index);
GGML_API ggml_backend_reg_t ggml_backend_reg_by_name(const char *name);

GGML_API size_t ggml_backend_dev_count(void);
GGML_API ggml_backend_dev_t ggml_backend_dev_get(size_t index);
GGML_API ggml_backend_dev_t ggml_backend_dev_by_name(const char *name);
GGML_API ggml_backend_dev_t ggml_backend_dev_by_type(enum ggml_backend_dev_type type);

GGML_API ggml_backend_t ggml_backend_init_by_name(const char *name, const char *params);
GGML_API ggml_backend_t ggml_backend_init_by_type(enum ggml_backend_dev_type type, const char *params);
/* Prefers a GPU, then an integrated one, then the CPU. */
GGML_API ggml_backend_t ggml_backend_init_best(void);

GGML_END_DECLS

#endif
