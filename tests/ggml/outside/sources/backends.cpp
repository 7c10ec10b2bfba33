// The engine from C++: a model in a GGUF file, buffers, allocators, the scheduler, and comparing backends.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <ggml-cpu.h>
#include <ggml.h>
#include <gguf.h>

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

namespace {

std::vector<float> wave(size_t count, float step) {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; i++) values[i] = std::sin(step * float(i + 1)) / 4;
    return values;
}

void fill(ggml_tensor *tensor, float step) {
    ggml_backend_tensor_set(tensor, wave(ggml_nelements(tensor), step).data(), 0, ggml_nbytes(tensor));
}

void show(const char *label, const ggml_tensor *tensor) {
    float values[3];
    ggml_backend_tensor_get(tensor, values, 0, sizeof values);
    printf("%s %s %.4f %.4f %.4f\n", label, ggml_op_desc(tensor), values[0], values[1], values[2]);
}

ggml_context_ptr graph_context() {
    return ggml_context_ptr(ggml_init({32 * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true}));
}

void write_model(const char *path) {
    ggml_context_ptr ctx(ggml_init({1 << 20, nullptr, false}));
    gguf_context_ptr file(gguf_init_empty());
    const char *labels[] = {"cat", "dog", "eel"};
    const int32_t sizes[] = {32, 3};
    gguf_set_val_str(file.get(), "general.name", "toy");
    gguf_set_val_f32(file.get(), "toy.scale", 0.5F);
    gguf_set_val_bool(file.get(), "toy.dropped", true);
    gguf_set_arr_str(file.get(), "toy.labels", labels, 3);
    gguf_set_arr_data(file.get(), "toy.sizes", GGUF_TYPE_INT32, sizes, 2);
    gguf_remove_key(file.get(), "toy.dropped");
    ggml_tensor *weights = ggml_set_name(ggml_new_tensor_2d(ctx.get(), GGML_TYPE_F16, 32, 3), "weights");
    ggml_tensor *bias = ggml_set_name(ggml_set_f32(ggml_new_tensor_1d(ctx.get(), GGML_TYPE_F32, 3), 0.25F), "bias");
    ggml_quantize_chunk(weights->type, wave(96, 0.7F).data(), weights->data, 0, 3, 32, nullptr);
    gguf_add_tensor(file.get(), weights);
    gguf_add_tensor(file.get(), bias);
    printf("%d %zu\n", gguf_write_to_file(file.get(), path, false), gguf_get_meta_size(file.get()));
}

struct model {
    ggml_context_ptr ctx;           // NOLINT(misc-non-private-member-variables-in-classes)
    ggml_backend_buffer_ptr buffer; // NOLINT(misc-non-private-member-variables-in-classes)

    model(const char *path, ggml_backend_t backend) {
        ggml_context *tensors = nullptr;
        const gguf_context_ptr owner(gguf_init_from_file(path, {true, &tensors}));
        const gguf_context *file = owner.get();
        ctx.reset(tensors);
        buffer.reset(ggml_backend_alloc_ctx_tensors(tensors, backend));
        ggml_backend_buffer_set_usage(buffer.get(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
        for (int64_t i = 0; i < gguf_get_n_kv(file); i++)
            printf("%s %s\n", gguf_get_key(file, i), gguf_type_name(gguf_get_kv_type(file, i)));
        printf("%s %d\n", gguf_get_arr_str(file, gguf_find_key(file, "toy.labels"), 2), int(gguf_find_key(file, "no")));
        FILE *stream = ggml_fopen(path, "rb");
        for (int64_t i = 0; i < gguf_get_n_tensors(file); i++) {
            std::vector<char> bytes(gguf_get_tensor_size(file, i));
            const size_t offset = gguf_get_data_offset(file) + gguf_get_tensor_offset(file, i);
            GGML_ASSERT(fseek(stream, long(offset), SEEK_SET) == 0 && fread(bytes.data(), bytes.size(), 1, stream));
            ggml_backend_tensor_set(ggml_get_tensor(tensors, gguf_get_tensor_name(file, i)), bytes.data(), 0,
                                    bytes.size());
            printf("%s %zu %zu\n", gguf_get_tensor_name(file, i), offset, bytes.size());
        }
        fclose(stream);
    }

    ggml_cgraph *build(ggml_context *work, int n_inputs) const {
        ggml_tensor *x = ggml_set_name(ggml_new_tensor_2d(work, GGML_TYPE_F32, 32, n_inputs), "x");
        ggml_set_input(x);
        ggml_tensor *product = ggml_set_name(ggml_mul_mat(work, ggml_get_tensor(ctx.get(), "weights"), x), "product");
        ggml_tensor *sum =
            ggml_add(work, ggml_reshape_2d(work, product, 3, n_inputs), ggml_get_tensor(ctx.get(), "bias"));
        ggml_tensor *result = ggml_soft_max(work, sum);
        ggml_set_output(result);
        ggml_cgraph *graph = ggml_new_graph(work);
        ggml_build_forward_expand(graph, result);
        return graph;
    }
};

void allocate(const model &toy, ggml_backend_t backend) {
    ggml_gallocr_ptr allocator(ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend)));
    GGML_ASSERT(ggml_gallocr_reserve(allocator.get(), toy.build(graph_context().get(), 2)));
    for (int n_inputs : {1, 2, 9}) {
        const ggml_context_ptr work = graph_context();
        ggml_cgraph *graph = toy.build(work.get(), n_inputs);
        GGML_ASSERT(ggml_gallocr_alloc_graph(allocator.get(), graph));
        fill(ggml_graph_get_tensor(graph, "x"), 0.6F + 0.02F * float(n_inputs));
        GGML_ASSERT(ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
        show("allocated", ggml_graph_node(graph, -1));
    }
}

void schedule(const model &toy, ggml_backend_t backend) {
    ggml_backend_sched_ptr sched(ggml_backend_sched_new(&backend, nullptr, 1, GGML_DEFAULT_GRAPH_SIZE, false, true));
    GGML_ASSERT(ggml_backend_sched_reserve(sched.get(), toy.build(graph_context().get(), 4)));
    const auto watch = [](ggml_tensor *node, bool ask, void *) {
        if (!ask) show("watched", node);
        return !ask || std::string(node->name) == "product";
    };
    ggml_backend_sched_set_eval_callback(sched.get(), watch, nullptr);
    for (float step : {0.65F, 0.75F}) {
        const ggml_context_ptr work = graph_context();
        ggml_cgraph *graph = toy.build(work.get(), 2);
        ggml_backend_sched_reset(sched.get());
        GGML_ASSERT(ggml_backend_sched_alloc_graph(sched.get(), graph));
        fill(ggml_graph_get_tensor(graph, "x"), step);
        GGML_ASSERT(ggml_backend_sched_graph_compute(sched.get(), graph) == GGML_STATUS_SUCCESS);
        ggml_tensor *result = ggml_graph_node(graph, -1);
        show(ggml_backend_name(ggml_backend_sched_get_tensor_backend(sched.get(), result)), result);
        printf("%d splits\n", ggml_backend_sched_get_n_splits(sched.get()));
    }
}

void compare(const model &toy, ggml_backend_t backend) {
    const ggml_backend_ptr plain(ggml_backend_cpu_init());
    ggml_backend_cpu_set_use_ref(plain.get(), true);
    const ggml_context_ptr work = graph_context();
    ggml_cgraph *graph = toy.build(work.get(), 2);
    const ggml_backend_buffer_ptr buffer(ggml_backend_alloc_ctx_tensors(work.get(), backend));
    fill(ggml_graph_get_tensor(graph, "x"), 0.65F);

    const struct ggml_backend_graph_copy copy = ggml_backend_graph_copy(plain.get(), graph);
    ggml_backend_graph_compute(plain.get(), copy.graph);
    show("copy", ggml_graph_get_tensor(copy.graph, "product"));
    ggml_backend_graph_copy_free(copy);

    const auto visit = [](int index, ggml_tensor *first, ggml_tensor *second, void *last) {
        printf("node %d %d\n", index, first->data != second->data);
        show("first", first);
        show("second", second);
        return index < *static_cast<int *>(last);
    };
    const ggml_tensor *chosen = ggml_graph_node(graph, -1);
    for (int last : {9, 2})
        printf("%d\n", ggml_backend_compare_graph_backend(backend, plain.get(), graph, visit, &last, nullptr, 0));
    int last = 9;
    printf("%d\n", ggml_backend_compare_graph_backend(backend, plain.get(), graph, visit, &last, &chosen, 1));
}

void choose(ggml_backend_t backend) {
    ggml_gallocr_ptr allocator(ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend)));
    for (int choice : {1, 0}) {
        const ggml_context_ptr work = graph_context();
        ggml_tensor *inputs[2], *branches[2];
        for (int i = 0; i < 2; i++) {
            ggml_set_input(inputs[i] = ggml_new_tensor_1d(work.get(), GGML_TYPE_F32, 3));
            branches[i] = ggml_scale(work.get(), inputs[i], float(2 + i));
        }
        ggml_cgraph *graph = ggml_new_graph(work.get());
        ggml_tensor *result = ggml_neg(work.get(), ggml_build_forward_select(graph, branches, 2, choice));
        ggml_build_forward_expand(graph, result);
        GGML_ASSERT(ggml_gallocr_alloc_graph(allocator.get(), graph));
        for (int i = 0; i < 2; i++) {
            printf("%d %d\n", inputs[i]->data != nullptr, branches[i]->flags & GGML_TENSOR_FLAG_COMPUTE);
            fill(inputs[i], float(i + 1));
        }
        ggml_backend_graph_compute(backend, graph);
        show("chosen", result);
    }
}

void place_by_hand(ggml_backend_t backend) {
    const ggml_backend_buffer_ptr buffer(ggml_backend_alloc_buffer(backend, 1024));
    for (float step : {1.0F, 2.0F}) {
        const ggml_context_ptr work = graph_context();
        ggml_backend_buffer_reset(buffer.get());
        ggml_tallocr allocator = ggml_tallocr_new(buffer.get());
        ggml_tensor *tensor = ggml_new_tensor_1d(work.get(), GGML_TYPE_F32, 200);
        GGML_ASSERT(ggml_tallocr_alloc(&allocator, tensor) == GGML_STATUS_SUCCESS);
        fill(tensor, step);
        ggml_backend_tensor_memset(tensor, 0, 4, 4);
        show(ggml_backend_buffer_name(tensor->buffer), tensor);
    }
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    ggml_backend_load_all();
    const ggml_backend_ptr backend(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
    ggml_backend_dev_t device = ggml_backend_get_device(backend.get());
    ggml_backend_reg_t reg = ggml_backend_dev_backend_reg(device);
    const auto set_threads =
        ggml_backend_set_n_threads_t(ggml_backend_reg_get_proc_address(reg, "ggml_backend_set_n_threads"));
    set_threads(backend.get(), 2);
    printf("%s %s %d\n", ggml_backend_dev_name(device), ggml_backend_reg_name(reg), ggml_backend_is_cpu(backend.get()));
    write_model(argv[1]);
    const model toy(argv[1], backend.get());
    allocate(toy, backend.get());
    schedule(toy, backend.get());
    compare(toy, backend.get());
    choose(backend.get());
    place_by_hand(backend.get());
}
