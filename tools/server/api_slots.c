/* Listing, saving, restoring and erasing slots. */
#include <stdlib.h>
#include <string.h>

#include "fields.h"
#include "generation/kept.h"
#include "routes.h"
#include "util/folder.h"

bool route_slots(struct call *call) {
    const struct server *server = call->server;
    if (!server->options->slots) return CALL_REFUSE(call, 404, "--no-slots turns this route off");
    const struct engine_stats stats = engine_stats(server->engine);
    const size_t n_slots = server->options->n_parallel;
    if (stats.n_running >= n_slots && http_parameter(call->request, "fail_on_no_slot")) {
        return CALL_REFUSE(call, 503, "every slot is busy");
    }
    json_t *slots = json_array();
    bool ok = true;
    for (size_t id = 0; ok && id < n_slots; id++) {
        ok = json_push(slots,
                       json_pack("{s:i, s:I, s:b}", "id", (int)id, "n_ctx", (json_int_t)engine_capacity(server->engine),
                                 "is_processing", stats.is_busy[id]));
    }
    return call_reply(call, json_keep_if(ok, slots));
}

static const struct action {
    const char *name, *tokens_key, *bytes_key, *time_key;
    bool (*run)(struct generator *generator, size_t slot, const char *path, struct slot_report *report);
} file_actions[] = {
    {"save", "n_saved", "n_written", "save_ms", generator_save_slot},
    {"restore", "n_restored", "n_read", "restore_ms", generator_restore_slot},
};

/* Without a separator or a leading dot, a name stays in its folder. */
static bool check_file_name(const char *name) {
    enum { MAX_NAME = 200 };
    bool is_plain = *name && *name != '.' && strlen(name) <= MAX_NAME;
    for (const char *c = name; *c; c++) is_plain &= (unsigned char)*c >= ' ' && *c != '/' && *c != '\\';
    return is_plain || field_refuse("filename", "up to 200 bytes, without slashes or a leading dot");
}

/* A state is taken to belong to the default scales of the adapters, as the next request most likely does. */
static bool run_on_file(struct call *call, const struct action *action, int slot, const char *path,
                        struct slot_report *report) {
    struct server *server = call->server;
    struct adapter_scales scales;
    struct generator *generator = engine_take_turn(server->engine);
    const bool ok = adapters_read_scales(&server->adapters, NULL, &scales) &&
                    adapters_select(&server->generating, &scales, server->engine) &&
                    action->run(generator, slot, path, report);
    engine_end_turn(server->engine);
    if (!ok && action->run == generator_restore_slot && ggml_last_error()->kind == GGML_ERROR_IO)
        call->error_status = 400;
    return ok;
}

static bool act_on_file(struct call *call, const struct action *action, int slot) {
    const char *folder = call->server->options->slot_folder, *name = "";
    if (!folder) return ggml_set_error(GGML_ERROR_UNSUPPORTED, "saving and restoring slots needs --slot-save-path");
    if (!field_string(call->body, "filename", &name) || !check_file_name(name)) return false;
    char *path = ggml_heap_printf("%s/%s", folder, name);
    const int64_t start_us = llama_time_us();
    struct slot_report report = {0};
    const bool ok = path && folder_create_parents(path) && run_on_file(call, action, slot, path, &report);
    free(path);
    return ok && call_reply(call, json_pack("{s:i, s:s, s:I, s:I, s:{s:f}}", "id_slot", slot, "filename", name,
                                            action->tokens_key, (json_int_t)report.n_tokens, action->bytes_key,
                                            (json_int_t)report.n_bytes, "timings", action->time_key,
                                            (double)(llama_time_us() - start_us) / 1e3));
}

static bool erase(struct call *call, int slot) {
    struct slot_report report;
    const bool ok = generator_erase_slot(engine_take_turn(call->server->engine), slot, &report);
    engine_end_turn(call->server->engine);
    return ok && call_reply(call, json_pack("{s:i, s:I}", "id_slot", slot, "n_erased", (json_int_t)report.n_tokens));
}

bool route_slot_action(struct call *call) {
    const char *number = path_base_name(call->request->path), *action = http_parameter(call->request, "action");
    char *end;
    const long slot = strtol(number, &end, 10);
    if (*end || end == number || slot < 0 || slot >= call->server->options->n_parallel) {
        return ggml_set_error(GGML_ERROR_INVALID, "the slots are 0 to %d", call->server->options->n_parallel - 1);
    }
    for (size_t i = 0; action && i < GGML_COUNTOF(file_actions); i++) {
        if (strcmp(action, file_actions[i].name) == 0) return act_on_file(call, &file_actions[i], (int)slot);
    }
    return action && strcmp(action, "erase") == 0 ? erase(call, (int)slot)
                                                  : field_refuse("action", "save, restore or erase");
}
