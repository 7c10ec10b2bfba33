#include "backend/sched/sched.h"

#include "core/tensor.h"

#include <stdlib.h>

static bool check_backends(const ggml_backend_t *backends, const ggml_backend_buffer_type_t *bufts, int n_backends) {
    if (n_backends < 1 || n_backends > MAX_BACKENDS)
        return ggml_set_error(GGML_ERROR_LIMIT, "a scheduler takes 1 to %d backends, not %d", MAX_BACKENDS, n_backends);
    for (int i = 0; i < n_backends; i++) {
        if (!REQUIRE_ARGUMENT(backends && backends[i], "backend") ||
            !REQUIRE_ARGUMENT(!bufts || bufts[i], "buffer type"))
            return false;
    }
    return true;
}

/* The backend that does the work of this one's device. */
static int first_of_device(const struct team *team, int backend) {
    int first = 0;
    while (team->backends[first]->device != team->backends[backend]->device) first++;
    return first;
}

ggml_backend_sched_t ggml_backend_sched_new(ggml_backend_t *backends, ggml_backend_buffer_type_t *bufts, int n_backends,
                                            size_t graph_size, bool parallel, bool op_offload) {
    GGML_UNUSED(graph_size);
    ggml_backend_sched_t sched = check_backends(backends, bufts, n_backends) ? ggml_heap_alloc(1, sizeof *sched) : NULL;
    if (!sched) return NULL;
    struct team *team = &sched->team;
    *team = (struct team){.arenas.count = n_backends, .cpu = NO_BACKEND, .offloads = op_offload};
    for (int i = 0; i < n_backends; i++) {
        team->backends[i] = backends[i];
        team->arenas.items[i].type = bufts ? bufts[i] : ggml_backend_get_default_buffer_type(backends[i]);
        team->n_devices += first_of_device(team, i) == i;
        if (team->cpu == NO_BACKEND && ggml_backend_is_cpu(backends[i])) team->cpu = i;
    }
    sched->pipeline.team = team;
    staging_init(&sched->pipeline.staging, team, parallel ? team->n_devices : 1);
    return sched;
}

void ggml_backend_sched_free(ggml_backend_sched_t sched) {
    if (!sched) return;
    for (ggml_backend_sched_plan_t plan = LIST_FIRST(&sched->plans), next; plan; plan = next) {
        next = LIST_NEXT(plan, link);
        ggml_backend_sched_plan_free(plan);
    }
    plan_release(&sched->current);
    staging_release(&sched->pipeline.staging);
    arenas_release(&sched->team.arenas);
    free(sched->team.wishes.items);
    free(sched->choices.items);
    free(sched);
}

int ggml_backend_sched_get_n_backends(ggml_backend_sched_t sched) { return sched ? sched->team.arenas.count : 0; }

int ggml_backend_sched_get_n_copies(ggml_backend_sched_t sched) { return sched ? sched->pipeline.staging.n_slots : 0; }

ggml_backend_t ggml_backend_sched_get_backend(ggml_backend_sched_t sched, int i) {
    return i >= 0 && i < ggml_backend_sched_get_n_backends(sched) ? sched->team.backends[i] : NULL;
}

static int index_of(ggml_backend_sched_t sched, ggml_backend_t backend) {
    for (int i = 0; i < ggml_backend_sched_get_n_backends(sched); i++) {
        if (sched->team.backends[i] == backend) return i;
    }
    ggml_set_error(GGML_ERROR_INVALID, "the backend is not one of the scheduler's");
    return NO_BACKEND;
}

ggml_backend_buffer_type_t ggml_backend_sched_get_buffer_type(ggml_backend_sched_t sched, ggml_backend_t backend) {
    const int index = index_of(sched, backend);
    return index == NO_BACKEND ? NULL : sched->team.arenas.items[index].type;
}

size_t ggml_backend_sched_get_buffer_size(ggml_backend_sched_t sched, ggml_backend_t backend) {
    const int index = index_of(sched, backend);
    return index == NO_BACKEND ? 0 : ggml_backend_buffer_get_size(sched->team.arenas.items[index].buffer);
}

bool assignments_add(struct assignments *assignments, const struct ggml_tensor *tensor, int backend) {
    if (!GGML_RESERVE(assignments->items, assignments->capacity, assignments->count + 1)) return false;
    assignments->items[assignments->count++] = (struct assignment){tensor, backend};
    return true;
}

static int assigned_backend(const struct assignments *assignments, const struct ggml_tensor *tensor) {
    for (size_t i = assignments->count; i-- > 0;) {
        if (assignments->items[i].tensor == tensor) return assignments->items[i].backend;
    }
    return NO_BACKEND;
}

void ggml_backend_sched_set_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node,
                                           ggml_backend_t backend) {
    const int index = index_of(sched, backend);
    if (index != NO_BACKEND && sched->team.n_devices == 1) return;
    if (index == NO_BACKEND || !assignments_add(&sched->team.wishes, node, first_of_device(&sched->team, index)))
        tensor_mark_failed_write(node);
}

ggml_backend_t ggml_backend_sched_get_tensor_backend(ggml_backend_sched_t sched, struct ggml_tensor *node) {
    if (!sched || !node) return NULL;
    const int chosen = sched->team.n_devices == 1 ? 0 : assigned_backend(&sched->choices, node);
    return ggml_backend_sched_get_backend(sched,
                                          chosen == NO_BACKEND ? assigned_backend(&sched->team.wishes, node) : chosen);
}

void ggml_backend_sched_set_eval_callback(ggml_backend_sched_t sched, ggml_backend_sched_eval_callback callback,
                                          void *user_data) {
    ggml_backend_sched_synchronize(sched);
    if (sched) sched->pipeline.observer = (struct observer){callback, user_data};
}
