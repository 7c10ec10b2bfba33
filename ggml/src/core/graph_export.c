/* Graphs as text. */
#include "core/graph.h"
#include "core/tensor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void ggml_graph_print(const struct ggml_cgraph *cgraph) {
    for (int i = 0; cgraph && i < cgraph->n_nodes; i++)
        ggml_log_line(GGML_LOG_LEVEL_INFO, "node %d: %s %s", i, ggml_op_desc(cgraph->nodes[i]),
                      TENSOR_TEXT(cgraph->nodes[i]));
    for (int i = 0; cgraph && i < cgraph->n_leafs; i++)
        ggml_log_line(GGML_LOG_LEVEL_INFO, "leaf %d: %s", i, TENSOR_TEXT(cgraph->leafs[i]));
}

static void write_quoted(FILE *file, const char *text) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') fputc('\\', file);
        if (*text == '&') fputs("&amp;", file);
        if (*text != '&') fputc(*text, file);
    }
}

static void write_dot(FILE *file, const struct ggml_cgraph *graph, const struct ggml_cgraph *forward) {
    fputs("digraph ggml {\n  node [shape=box, style=filled];\n", file);
    for (int id = 0; id < graph->n_entries; id++) {
        const struct ggml_tensor *tensor = graph->entries[id].tensor;
        const char *colour = tensor->flags & GGML_TENSOR_FLAG_PARAM      ? "gold"
                             : forward && cgraph_id(forward, tensor) < 0 ? "lightgrey"
                                                                         : "white";
        fprintf(file, "  t%d [fillcolor=%s, label=\"", id, colour);
        if (tensor->op != GGML_OP_NONE) fprintf(file, "%s\\n", ggml_op_desc(tensor));
        write_quoted(file, TENSOR_TEXT(tensor));
        fputs("\"];\n", file);
        for (int i = 0; i < GGML_MAX_SRC; i++) {
            const int operand = tensor->src[i] ? cgraph_id(graph, tensor->src[i]) : -1;
            if (operand >= 0) fprintf(file, "  t%d -> t%d [label=%d];\n", operand, id, i);
        }
    }
    fputs("}\n", file);
}

void ggml_graph_dump_dot(const struct ggml_cgraph *gb, const struct ggml_cgraph *cgraph, const char *filename) {
    if (!filename) ggml_set_error(GGML_ERROR_INVALID, "the file name is NULL");
    char *temporary =
        filename && cgraph_check_built(gb) ? ggml_heap_printf("%s.%d.tmp", filename, (int)getpid()) : NULL;
    if (!temporary) return;
    FILE *file = fopen(temporary, "w");
    if (file) write_dot(file, gb, cgraph);
    const bool written = file && !ferror(file);
    if (!file || fclose(file) != 0 || !written || rename(temporary, filename) != 0) {
        ggml_set_error(GGML_ERROR_IO, "%s: %s", filename, strerror(errno));
        remove(temporary);
    }
    free(temporary);
}
