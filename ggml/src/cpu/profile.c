#include "cpu/profile.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_ROWS = GGML_OP_COUNT + GGML_UNARY_OP_COUNT + GGML_GLU_OP_COUNT + 2 * GGML_TYPE_COUNT };

static atomic_bool enabled;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ggml_cpu_profile_row totals[MAX_ROWS];
static size_t n_totals;

bool profile_is_enabled(void) { return enabled; }

uint64_t profile_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void count_products(const struct step *step, struct ggml_cpu_profile_row *row) {
    row->bytes = ggml_nbytes(step->node->src[1]);
    for (int i = 0; i < step->n_products; i++) {
        const struct ggml_tensor *node = step->products[i].node, *weights = node->src[0];
        const size_t n_matrices = weights->ne[2] * weights->ne[3];
        const size_t n_read = GGML_MIN(n_matrices, (size_t)ggml_nrows(node)); /* at most, for experts */
        row->bytes += ggml_nbytes(weights) / n_matrices * n_read + ggml_nbytes(node);
        row->multiply_adds += weights->ne[0] * ggml_nelements(node);
    }
}

static void count_attention(const struct ggml_tensor *node, struct ggml_cpu_profile_row *row) {
    const struct ggml_tensor *keys = node->src[ATTN_SRC_KEYS], *values = node->src[ATTN_SRC_VALUES];
    const struct ggml_paged_query *queries = node->src[ATTN_SRC_QUERIES]->data;
    for (int64_t token = 0; token < node->ne[2]; token++) {
        const uint64_t n_slots = GGML_MAX(queries[token].n_slots, 0);
        row->multiply_adds += n_slots * node->ne[1] * (keys->ne[0] + values->ne[0]);
        if (token + 1 < node->ne[2] && queries[token + 1].sequence == queries[token].sequence) continue;
        row->bytes += n_slots * keys->ne[2] * (keys->nb[1] + values->nb[1]);
    }
}

/* Tables and pools are used only in part, so theirs is the size of the rows that move. */
static void count_rows(const struct ggml_tensor *node, struct ggml_cpu_profile_row *row) {
    const bool picks =
        node->op == GGML_OP_GET_ROWS || node->op == GGML_OP_PAGED_LOAD || node->op == GGML_OP_PAGED_STORE;
    row->bytes = node->op == GGML_OP_PAGED_STORE ? 0 : ggml_nbytes(node);
    for (int i = picks; i < GGML_MAX_SRC; i++) row->bytes += ggml_nbytes(node->src[i]);
}

void profile_add(const struct step *step, uint64_t nanoseconds) {
    struct ggml_cpu_profile_row own = {.calls = 1, .nanoseconds = nanoseconds};
    const int length = snprintf(own.name, sizeof own.name, "%s", ggml_op_desc(step->node));
    for (int i = 0; i < length; i++) own.name[i] = (char)tolower(own.name[i]);
    if (step->n_products) {
        snprintf(own.name + length, sizeof own.name - length, " %s", ggml_type_name(step->node->src[0]->type));
        count_products(step, &own);
    } else {
        (step->node->op == GGML_OP_PAGED_ATTN ? count_attention : count_rows)(step->node, &own);
    }

    pthread_mutex_lock(&lock);
    struct ggml_cpu_profile_row *row = totals;
    while (row < totals + n_totals && strcmp(row->name, own.name) != 0) row++;
    if (row == totals + n_totals) {
        totals[n_totals++] = own;
    } else {
        row->calls++;
        row->nanoseconds += own.nanoseconds;
        row->bytes += own.bytes;
        row->multiply_adds += own.multiply_adds;
    }
    pthread_mutex_unlock(&lock);
}

void ggml_cpu_profile_enable(bool enable) {
    pthread_mutex_lock(&lock);
    n_totals = 0;
    enabled = enable;
    pthread_mutex_unlock(&lock);
}

static int slowest_first(const void *left, const void *right) {
    const struct ggml_cpu_profile_row *a = left, *b = right;
    return (a->nanoseconds < b->nanoseconds) - (a->nanoseconds > b->nanoseconds);
}

size_t ggml_cpu_profile_read(struct ggml_cpu_profile_row *rows, size_t capacity) {
    pthread_mutex_lock(&lock);
    qsort(totals, n_totals, sizeof *totals, slowest_first);
    const size_t count = rows ? GGML_MIN(n_totals, capacity) : 0;
    for (size_t i = 0; i < count; i++) rows[i] = totals[i];
    pthread_mutex_unlock(&lock);
    return count;
}
