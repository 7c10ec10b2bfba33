#include "adapters.h"

#include <string.h>

#include "fields.h"
#include "routes.h"

void adapters_init(struct adapters *adapters, const struct adapter_list *list, bool starts_off) {
    adapters->list = list;
    pthread_mutex_init(&adapters->mutex, NULL);
    for (size_t i = 0; i < adapters->list->count; i++)
        adapters->defaults.values[i] = starts_off ? 0 : adapters->list->scales[i];
}

bool adapters_read_scales(struct adapters *adapters, const json_t *list, struct adapter_scales *scales) {
    pthread_mutex_lock(&adapters->mutex);
    *scales = list ? (struct adapter_scales){0} : adapters->defaults;
    pthread_mutex_unlock(&adapters->mutex);
    if (list && !json_is_array(list)) return field_refuse("lora", "an array of ids and scales");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        int32_t id = 0;
        if (!adapters->list->count) return ggml_set_error(GGML_ERROR_INVALID, "no adapter is loaded; see --lora");
        if (!field_require(entry, "id") || !field_int(entry, "id", 0, (int32_t)adapters->list->count - 1, &id) ||
            !field_require(entry, "scale") || !field_float(entry, "scale", &scales->values[id])) {
            return ggml_prefix_error("lora[%zu]", i);
        }
    }
    return true;
}

bool adapters_select(struct adapted_context *context, const struct adapter_scales *scales, struct engine *engine) {
    struct adapter_list *list = &context->list;
    struct adapter_scales wanted = *scales;
    bool differs = false;
    for (size_t i = 0; i < list->count; i++) differs |= wanted.values[i] != list->scales[i];
    if (!differs) return true;
    if (engine) engine_drain(engine);
    if (llama_set_adapters_lora(context->ctx, list->loras, list->count, wanted.values) != 0) {
        return false;
    }
    memcpy(list->scales, wanted.values, sizeof wanted.values);
    return true;
}

bool route_adapters(struct call *call) {
    struct adapters *adapters = &call->server->adapters;
    struct adapter_scales scales;
    json_t *described = json_array();
    bool ok = adapters_read_scales(adapters, NULL, &scales);
    for (size_t i = 0; ok && i < adapters->list->count; i++) {
        const char *path = adapters->list->paths[i];
        ok =
            json_push(described, json_pack("{s:i, s:o, s:o}", "id", (int)i, "path", json_from_bytes(path, strlen(path)),
                                           "scale", json_float(scales.values[i])));
    }
    return call_reply(call, json_keep_if(ok, described));
}

bool route_set_adapters(struct call *call) {
    struct adapters *adapters = &call->server->adapters;
    struct adapter_scales scales;
    if (!adapters_read_scales(adapters, call->body, &scales)) return false;
    pthread_mutex_lock(&adapters->mutex);
    adapters->defaults = scales;
    pthread_mutex_unlock(&adapters->mutex);
    return call_reply(call, json_pack("{s:b}", "success", true));
}
