#include "support/fake_hub.h"

#include <arpa/inet.h>
#include <jansson.h>
#include <openssl/evp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"

#define LIST_PATH "/api/models/" FAKE_HUB_REPO "/tree/main"
#define FILE_PATH "/" FAKE_HUB_REPO "/resolve/main/"
enum { MAX_FILES = 16, LARGE_SIZE = 10000, HUB = 0, STORE = 1 };

static struct fake_hub hub;
static struct published {
    const char *path;
    struct text bytes;
} files[MAX_FILES];
static size_t n_files;
static struct pollfd listeners[2];
static int ports[2];

static json_t *checksum(const EVP_MD *kind, const struct text *bytes) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    EVP_Digest(bytes->data, bytes->size, digest, &size, kind, NULL);
    for (size_t i = 0; i < size; i++) sprintf(hex + 2 * i, "%02x", digest[i]);
    return json_string(hex);
}

static json_t *describe(const struct published *file) {
    struct text blob = {0};
    text_printf(&blob, "blob %zu%c", file->bytes.size, 0);
    text_append(&blob, file->bytes.data, file->bytes.size);
    json_t *entry = json_pack("{s:s, s:s, s:I, s:o}", "type", "file", "path", file->path, "size",
                              (json_int_t)file->bytes.size, "oid", checksum(EVP_sha1(), &blob));
    if (file->bytes.size >= LARGE_SIZE) {
        json_object_set_new(entry, "lfs", json_pack("{s:o}", "oid", checksum(EVP_sha256(), &file->bytes)));
    }
    text_free(&blob);
    return entry;
}

static size_t number_after(const char *request, const char *label) {
    const char *found = strstr(request, label);
    return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

static void start_answer(struct text *answer, int status) {
    text_printf(answer, "HTTP/1.1 %d -\r\nConnection: close\r\n", status);
}

static void answer_listing(const char *request, struct text *answer) {
    const size_t first = number_after(request, "cursor=");
    const size_t end = hub.page_size ? GGML_MIN(first + hub.page_size, n_files) : n_files;
    json_t *page = json_array();
    for (size_t i = first; i < end; i++) json_array_append_new(page, describe(&files[i]));
    char *body = json_dumps(page, 0);
    start_answer(answer, 200);
    if (end < n_files) {
        text_printf(answer, "Link: <http://127.0.0.1:%d" LIST_PATH "?cursor=%zu>; rel=\"next\"\r\n", ports[HUB], end);
    }
    text_printf(answer, "\r\n%s", body);
    free(body);
    json_decref(page);
}

static void answer_file(const char *request, const struct text *bytes, struct text *answer) {
    const size_t first = hub.ignores_ranges ? 0 : number_after(request, "Range: bytes=");
    size_t end = hub.cut_after ? GGML_MIN(first + hub.cut_after, bytes->size) : bytes->size;
    if (hub.stall_at) end = GGML_MAX(first, GGML_MIN(end, hub.stall_at));
    start_answer(answer, first ? 206 : 200);
    if (first) text_printf(answer, "Content-Range: bytes %zu-%zu/%zu\r\n", first, bytes->size - 1, bytes->size);
    text_printf(answer, "Content-Length: %zu\r\n\r\n", bytes->size - first);
    text_append(answer, bytes->data + first, end - first);
    if (hub.corrupts) answer->data[answer->size - 1] ^= 1;
    hub.n_sent += end - first;
}

static void route(int port, const char *request, struct text *answer) {
    const char *path = request + strlen("GET "), *token = strstr(request, "Authorization: Bearer ");
    const bool denied = port == HUB && hub.token && !(token && strstr(token, hub.token));
    const struct published *file = port == STORE ? &files[number_after(path, "/")] : NULL;
    for (size_t i = 0; i < n_files; i++) {
        char *wanted = ggml_heap_printf(FILE_PATH "%s ", files[i].path);
        if (strstr(path, wanted) == path) file = &files[i];
        free(wanted);
    }
    hub.n_requests++;
    hub.n_tokens_sent_to_store += port == STORE && token;
    if (hub.failure || denied || (!file && strstr(path, LIST_PATH) != path)) {
        start_answer(answer, hub.failure ? hub.failure : denied ? 401 : 404);
        text_append_string(answer, "\r\n");
    } else if (!file) {
        answer_listing(request, answer);
    } else if (port == HUB && file->bytes.size >= LARGE_SIZE) {
        start_answer(answer, 302);
        text_printf(answer, "Location: http://127.0.0.1:%d/%td\r\n\r\n", ports[STORE], file - files);
    } else {
        answer_file(request, &file->bytes, answer);
    }
}

static void *serve(void *unused) {
    while (poll(listeners, 2, -1) > 0) {
        const int port = listeners[HUB].revents ? HUB : STORE;
        const int client = accept4(listeners[port].fd, NULL, NULL, SOCK_CLOEXEC);
        char request[4096] = "";
        for (ssize_t size = 0, n = 1; n > 0 && !strstr(request, "\r\n\r\n"); size += n) {
            n = read(client, request + size, sizeof request - 1 - size);
        }
        struct text answer = {0};
        route(port, request, &answer);
        send(client, answer.data, answer.size, MSG_NOSIGNAL);
        text_free(&answer);
        close(client);
    }
    return unused;
}

static void listen_on_loopback(int port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_true(bind(listener, (void *)&address, size) == 0 && listen(listener, 8) == 0 &&
                getsockname(listener, (void *)&address, &size) == 0);
    listeners[port] = (struct pollfd){.fd = listener, .events = POLLIN};
    ports[port] = ntohs(address.sin_port);
}

struct fake_hub *fake_hub_start(void) {
    static int n_starts;
    if (!n_starts++) {
        pthread_t thread;
        listen_on_loopback(HUB);
        listen_on_loopback(STORE);
        assert_true(pthread_create(&thread, NULL, serve, NULL) == 0 && pthread_detach(thread) == 0);
    }
    char text[64];
    snprintf(text, sizeof text, "http://127.0.0.1:%d/", ports[HUB]);
    setenv("HF_ENDPOINT", text, true);
    setenv("no_proxy", "*", true);
    snprintf(text, sizeof text, "cache-%d", n_starts);
    setenv("LLAMA_CACHE", test_scratch_path(text), true);
    n_files = 0;
    hub = (struct fake_hub){0};
    return &hub;
}

size_t fake_hub_publish(const char *path, const char *source) {
    struct published *file = files;
    while (file < files + n_files && strcmp(file->path, path) != 0) file++;
    assert_true(file < files + MAX_FILES);
    n_files += file == files + n_files;
    file->path = path;
    text_truncate(&file->bytes, 0);
    assert_ok(file_read(source, SIZE_MAX, &file->bytes));
    return file->bytes.size;
}
