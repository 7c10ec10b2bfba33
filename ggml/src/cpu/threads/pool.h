/* Parallel loops. Each thread starts on an equal stretch of a loop's tasks, and then takes from the ends of the
 * others'. A loop ends when its tasks are done, not when every thread has come by, so a slow or absent thread delays
 * nothing but the task that it holds. */
#pragma once

#include "ggml.h"

/* `memory` belongs to the thread that runs the task. */
typedef void pool_task(void *context, size_t task, void *memory);

/* Brackets a compute, which uses at most `n_threads` of the pool's. Only its caller may use the functions below. */
void pool_acquire(struct ggml_threadpool *pool, int n_threads);
void pool_release(struct ggml_threadpool *pool);
size_t pool_n_threads(const struct ggml_threadpool *pool);

/* Work memory only grows, so a repeated graph allocates nothing. Its contents last until the next such call. */
bool pool_reserve_thread_memory(struct ggml_threadpool *pool, size_t size);
void *pool_shared_memory(struct ggml_threadpool *pool, size_t size);

/* Runs tasks [0, n_tasks), fewer than 2^32, and returns when all are done. */
void pool_run(struct ggml_threadpool *pool, size_t n_tasks, pool_task *task, void *context);
