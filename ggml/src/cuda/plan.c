#include "cuda/plan.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/blas.h"
#include "cuda/buffers.h"

enum { MAX_PARAMETER_SIZE = 4096, SCRATCH_GRAIN = 1 << 20, USUAL_SHARED_SIZE = 32 << 10 };

struct cuda_scratch {
    void *memory;
    size_t size, n_holders;
};

/* One launch of a kernel, or without a function one call of cuBLAS. */
struct step {
    struct cuda_grid grid;
    uint32_t n_joined;
    struct {
        struct cuda_header header;
        char args[MAX_PARAMETER_SIZE - sizeof(struct cuda_header)];
    } parameter;
};

struct cuda_plan {
    struct cuda_scratch *scratch;
    cudaGraphExec_t recording;
    bool has_run, calls_blas;
    size_t n_steps;
    struct step steps[];
};

void cuda_scratch_release(struct cuda_scratch *scratch) {
    if (!scratch || --scratch->n_holders > 0) return;
    cudaFree(scratch->memory);
    free(scratch);
}

/* It grows by a quarter or more, so that ever longer prompts do not each leave a piece of their own. */
static uint64_t provide_scratch(void *context, size_t size) {
    struct cuda_backend *backend = context;
    const size_t present = backend->scratch ? backend->scratch->size : 0;
    if (!backend->scratch || size > present) {
        cuda_scratch_release(backend->scratch);
        backend->scratch = NULL;
        struct cuda_scratch *larger = ggml_heap_alloc(1, sizeof *larger);
        if (!larger) return 0;
        size = GGML_PAD(GGML_MAX(size, present + present / 4), (size_t)SCRATCH_GRAIN);
        *larger = (struct cuda_scratch){cuda_allocate(backend->device, size), size, 1};
        if (!larger->memory) {
            free(larger);
            return ggml_prefix_error("no room for work memory");
        }
        backend->scratch = larger;
    }
    return (uintptr_t)backend->scratch->memory;
}

static bool can_join(const struct step *step, const struct cuda_grid *grid) {
    return step->grid.code.function == grid->code.function && step->grid.n_threads == grid->n_threads &&
           step->n_joined < grid->code.most_joined;
}

/* A stream runs one kernel after the other, so launches that need not wait are joined where they can be. */
static bool add_launch(struct cuda_backend *backend, struct cuda_plan *plan, const struct gpu_launch *launch) {
    if (launch->kernel == CUDA_BLAS_PRODUCT) {
        memcpy(plan->steps[plan->n_steps++].parameter.args, &launch->args, sizeof(struct cuda_blas_args));
        plan->calls_blas = true;
        return true;
    }
    const struct cuda_grid grid = cuda_grid_for(launch);
    if (launch->waits || plan->n_steps == 0 || !can_join(&plan->steps[plan->n_steps - 1], &grid))
        plan->steps[plan->n_steps++].grid = grid;
    struct step *step = &plan->steps[plan->n_steps - 1];
    step->grid.n_blocks = GGML_MAX(step->grid.n_blocks, grid.n_blocks);
    step->grid.shared_size = GGML_MAX(step->grid.shared_size, grid.shared_size);
    step->parameter.header.fault = (uintptr_t)backend->fault;
    step->parameter.header.codebooks = (uintptr_t)backend->device->codebooks;
    step->parameter.header.n_tasks[step->n_joined] = grid.n_tasks;
    memcpy(step->parameter.args + step->n_joined++ * grid.code.args_size, &launch->args, grid.code.args_size);

    /* The limit belongs to the kernel, not to this plan, so it is always raised to the same. */
    return grid.shared_size <= USUAL_SHARED_SIZE ||
           CUDA_CALL(backend->device, cudaFuncSetAttribute, grid.code.function,
                     cudaFuncAttributeMaxDynamicSharedMemorySize, (int)backend->device->shared_size);
}

struct cuda_plan *cuda_plan_new(struct cuda_backend *backend, const struct ggml_cgraph *graph) {
    const struct gpu_target target = {cuda_lower_product, cuda_lower_convolution, cuda_lower_attention, provide_scratch,
                                      backend};
    struct gpu_program program;
    if (!gpu_lower_graph(graph, &target, &program)) return NULL;
    struct cuda_plan *plan = ggml_heap_alloc(1, sizeof *plan + program.n_launches * sizeof(struct step));
    bool is_made = plan;
    for (size_t i = 0; is_made && i < program.n_launches; i++)
        is_made = add_launch(backend, plan, &program.launches[i]);
    free(program.launches);
    if (!is_made) {
        free(plan);
        return NULL;
    }
    plan->scratch = backend->scratch;
    if (plan->scratch) plan->scratch->n_holders++;
    return plan;
}

static bool queue_kernel(struct cuda_backend *backend, struct step *step, bool follows_kernel) {
    cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                   .val.programmaticStreamSerializationAllowed = 1};
    const cudaLaunchConfig_t config = {.gridDim = {step->grid.n_blocks, step->n_joined, 1},
                                       .blockDim = {step->grid.n_threads, 1, 1},
                                       .dynamicSmemBytes = step->grid.shared_size,
                                       .stream = backend->stream,
                                       .attrs = &overlap,
                                       .numAttrs = follows_kernel && backend->device->overlaps_kernels};
    void *parameters[] = {&step->parameter};
    return CUDA_CALL(backend->device, cudaLaunchKernelExC, &config, step->grid.code.function, parameters);
}

static bool queue_blas(struct cuda_backend *backend, const struct step *step) {
    struct cuda_blas_args args;
    memcpy(&args, step->parameter.args, sizeof args);
    return cuda_blas_multiply(backend, &args);
}

static bool queue_steps(struct cuda_backend *backend, struct cuda_plan *plan) {
    bool is_queued = true;
    for (struct step *step = plan->steps; is_queued && step < plan->steps + plan->n_steps; step++) {
        is_queued = step->grid.code.function
                        ? queue_kernel(backend, step, step > plan->steps && step[-1].grid.code.function)
                        : queue_blas(backend, step);
    }
    return is_queued;
}

/* The relaxed mode lets other threads go on allocating and copying. */
static bool record(struct cuda_backend *backend, struct cuda_plan *plan) {
    if (!CUDA_CALL(backend->device, cudaStreamBeginCapture, backend->stream, cudaStreamCaptureModeRelaxed))
        return false;
    const bool is_queued = queue_steps(backend, plan);
    cudaGraph_t graph = NULL;
    const cudaError_t ending = cudaStreamEndCapture(backend->stream, &graph);
    const bool is_recorded = is_queued && cuda_check(backend->device->name, "cudaStreamEndCapture", ending) &&
                             CUDA_CALL(backend->device, cudaGraphInstantiate, &plan->recording, graph, 0);
    if (graph) cudaGraphDestroy(graph);
    return is_recorded;
}

/* A plan that runs a second time becomes a CUDA graph. One that calls cuBLAS has kernels long enough to do without. */
bool cuda_plan_run(struct cuda_backend *backend, struct cuda_plan *plan) {
    if (!plan->has_run || plan->calls_blas || plan->n_steps == 0) {
        plan->has_run = true;
        return queue_steps(backend, plan);
    }
    return (plan->recording || record(backend, plan)) &&
           CUDA_CALL(backend->device, cudaGraphLaunch, plan->recording, backend->stream);
}

void cuda_plan_free(struct cuda_plan *plan) {
    if (!plan) return;
    if (plan->recording) cudaGraphExecDestroy(plan->recording);
    cuda_scratch_release(plan->scratch);
    free(plan);
}
