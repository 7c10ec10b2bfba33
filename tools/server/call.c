#include "call.h"

#include <string.h>

bool call_reply(struct call *call, json_t *value) {
    const bool ok = value && text_append_json(&call->response->body, value, false);
    if (ok) http_add_header(call->response, "Content-Type", "application/json; charset=utf-8");
    json_decref(value);
    return ok;
}

static int status_of(enum ggml_error_kind kind) {
    switch (kind) {
    case GGML_ERROR_INVALID:
    case GGML_ERROR_UNSUPPORTED:
    case GGML_ERROR_LIMIT: return 400;
    case GGML_ERROR_CANCELLED: return 503;
    default: return 500;
    }
}

static const char *type_of(int status, enum error_style style) {
    static const struct {
        int status;
        const char *types[2];
    } rows[] = {
        {401, {"authentication_error", "authentication_error"}},
        {403, {"permission_error", "permission_error"}},
        {404, {"not_found_error", "not_found_error"}},
        {413, {"invalid_request_error", "request_too_large"}},
        {500, {"server_error", "api_error"}},
        {501, {"not_supported_error", "api_error"}},
        {503, {"unavailable_error", "overloaded_error"}},
    };
    for (size_t i = 0; i < GGML_COUNTOF(rows); i++) {
        if (rows[i].status == status) return rows[i].types[style];
    }
    return "invalid_request_error";
}

json_t *describe_error(enum error_style style, int *status, json_t *details) {
    const struct ggml_error cause = *ggml_last_error();
    if (!*status) *status = status_of(cause.kind);
    if (*status == 500) ggml_log_line(GGML_LOG_LEVEL_WARN, "a request failed: %s", cause.message);
    json_t *error = json_pack("{s:s, s:o}", "type", type_of(*status, style), "message",
                              json_from_bytes(cause.message, strlen(cause.message)));
    if (style == ERRORS_ANTHROPIC) return json_pack("{s:s, s:o}", "type", "error", "error", error);
    json_put(error, "code", json_integer(*status));
    json_object_update(error, details);
    return json_pack("{s:o}", "error", error);
}

bool append_event(struct text *out, const char *name, json_t *data) {
    const bool ok = json_keep_if(true, data) && (!name || text_printf(out, "event: %s\n", name)) &&
                    text_append_string(out, "data: ") && text_append_json(out, data, false) &&
                    text_append_string(out, "\n\n");
    json_decref(data);
    return ok;
}
