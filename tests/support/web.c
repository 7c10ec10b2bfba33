#include "support/web.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *kept;
static pthread_mutex_t kept_mutex = PTHREAD_MUTEX_INITIALIZER;

static json_t *keep(json_t *value) {
    pthread_mutex_lock(&kept_mutex);
    if (!kept) kept = json_array();
    json_array_append_new(kept, value);
    pthread_mutex_unlock(&kept_mutex);
    return value;
}

static const char *keep_text(struct text *text) {
    const json_t *string = keep(json_stringn_nocheck(text_string(text), text->size));
    text_free(text);
    return json_string_value(string);
}

static const char *read_until(int file, const char *part) {
    struct text seen = {0};
    for (char byte; !strstr(text_string(&seen), part);) {
        if (read(file, &byte, 1) != 1) test_fail("no \"%s\" in \"%s\"", part, text_string(&seen));
        assert_ok(text_append(&seen, &byte, 1));
    }
    return keep_text(&seen);
}

void web_read_until(int socket, const char *part) { read_until(socket, part); }

struct web_server web_start(const char *const *argv) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct web_server server = {program_start(argv, nothing, nothing, ends[1]), ends[0], ""};
    close(nothing);
    close(ends[1]);
    read_until(server.log, "Listening on ");
    assert_int_equal(sscanf(read_until(server.log, "\n"), "%63s", server.url), 1);
    return server;
}

void web_stop(struct web_server *server) {
    char log[1 << 14] = "";
    kill(server->process, SIGTERM);
    for (ssize_t size = 0, more = 1; more > 0; size += more)
        more = read(server->log, log + size, sizeof log - 1 - size);
    close(server->log);
    const int status = program_wait(server->process);
    if (status != 0) test_fail("the server ended with status %d: %s", status, log);
}

static char *with_double_quotes(const char *body) {
    char *copy = strdup(body);
    for (char *c = copy; (c = strchr(c, '\''));) *c = '"';
    return copy;
}

static size_t collect(char *bytes, size_t size, size_t count, void *text) {
    return text_append(text, bytes, size * count) ? size * count : 0;
}

/* What is not JSON, such as the mark of the end, becomes a string. */
static json_t *parse_events(const char *text) {
    json_t *events = json_array();
    for (const char *data = text; (data = strstr(data, "data: ")); data += strcspn(data, "\n")) {
        data += strlen("data: ");
        json_t *event = json_parse(data, strcspn(data, "\n"));
        json_array_append_new(events, event ? event : json_from_bytes(data, strcspn(data, "\n")));
    }
    return events;
}

struct web_reply web_send(const struct web_server *server, const char *path, const char *body, const char *header) {
    struct text headers = {0}, text = {0};
    struct web_reply reply = {0};
    char *url = ggml_heap_printf("%s%s", server->url, path), *sent = body ? with_double_quotes(body) : NULL;
    struct curl_slist *extra = header ? curl_slist_append(NULL, header) : NULL;
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, extra);
    if (sent) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, sent);
    if (strstr(url, "https") == url) curl_easy_setopt(curl, CURLOPT_CAINFO, test_scratch_path("certificate.pem"));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &text);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &headers);
    if (curl_easy_perform(curl) == CURLE_OK) curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(extra);
    free(url);
    free(sent);

    reply.headers = keep_text(&headers);
    reply.text = keep_text(&text);
    const bool is_stream = strstr(reply.headers, "text/event-stream");
    reply.json = keep(is_stream ? parse_events(reply.text) : json_parse(reply.text, strlen(reply.text)));
    return reply;
}

json_t *web_post(const struct web_server *server, const char *path, const char *body) {
    const struct web_reply reply = web_send(server, path, body, NULL);
    if (reply.status != 200 || !reply.json) test_fail("%s: status %ld: %s", path, reply.status, reply.text);
    return reply.json;
}

int web_open(const struct web_server *server, const char *path, const char *body) {
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(strtol(strrchr(server->url, ':') + 1, NULL, 10)),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char *sent = with_double_quotes(body);
    const bool ok =
        connect(peer, (const struct sockaddr *)&address, sizeof address) == 0 &&
        dprintf(peer, "POST %s HTTP/1.1\r\nHost: test\r\nContent-Length: %zu\r\n\r\n%s", path, strlen(sent), sent) > 0;
    free(sent);
    assert_true(ok);
    return peer;
}

double web_metric(const struct web_server *server, const char *name) {
    char line[128];
    snprintf(line, sizeof line, "\nllamacpp:%s ", name);
    const char *found = strstr(web_send(server, "/metrics", NULL, NULL).text, line);
    if (!found) test_fail("no metric %s", name);
    return strtod(found + strlen(line), NULL);
}

void web_await_metric(const struct web_server *server, const char *name, double value) {
    while (web_metric(server, name) != value) usleep(2000);
}

json_t *json_at(const json_t *value, const char *path) {
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        const long index = strtol(path, NULL, 10);
        value = json_is_array(value) ? json_array_get(value, index < 0 ? json_array_size(value) + index : (size_t)index)
                                     : json_object_getn(value, path, size);
    }
    return (json_t *)value;
}

const char *string_at(const json_t *value, const char *path) {
    if (!json_is_string(json_at(value, path))) test_fail("no string at %s in %s", path, json_dumps(value, 0));
    return json_string_value(json_at(value, path));
}

json_int_t integer_at(const json_t *value, const char *path) {
    if (!json_is_integer(json_at(value, path))) test_fail("no integer at %s in %s", path, json_dumps(value, 0));
    return json_integer_value(json_at(value, path));
}

const char *joined_at(const json_t *events, const char *path) {
    struct text joined = {0};
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *part = json_at(json_array_get(events, i), path);
        assert_ok(text_append(&joined, json_string_value(part), json_string_length(part)));
    }
    return keep_text(&joined);
}

json_t *web_parse(const char *single_quoted) {
    char *text = with_double_quotes(single_quoted);
    json_t *value = keep(json_parse(text, strlen(text)));
    free(text);
    assert_ok(value);
    return value;
}
