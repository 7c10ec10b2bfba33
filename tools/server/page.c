/* The chat page, whose files are part of the program. */
#include <string.h>

#include "routes.h"

static const unsigned char html[] = {
#include "page/index.html.inc"
};
static const unsigned char style[] = {
#include "page/style.css.inc"
};
static const unsigned char chat_script[] = {
#include "page/chat.js.inc"
};
static const unsigned char markup_script[] = {
#include "page/markup.js.inc"
};

static const struct page_file {
    const char *path, *type;
    const unsigned char *bytes;
    size_t size;
} files[] = {
    {"/", "text/html; charset=utf-8", html, sizeof html},
    {"/page/style.css", "text/css; charset=utf-8", style, sizeof style},
    {"/page/chat.js", "text/javascript; charset=utf-8", chat_script, sizeof chat_script},
    {"/page/markup.js", "text/javascript; charset=utf-8", markup_script, sizeof markup_script},
};

bool route_page(struct call *call) {
    for (const struct page_file *file = files; call->server->options->page && file < files + GGML_COUNTOF(files);
         file++) {
        if (strcmp(file->path, call->request->path) != 0) continue;
        http_add_header(call->response, "Content-Type", file->type);
        http_add_header(call->response, "Cache-Control", "no-cache");
        http_add_header(call->response, "Content-Security-Policy",
                        "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'");
        return text_append(&call->response->body, file->bytes, file->size);
    }
    return CALL_REFUSE(call, 404, "there is no such page");
}
