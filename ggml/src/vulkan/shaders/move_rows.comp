#version 450
#define ARGUMENTS gpu_rows_args
#include "kernel.glsl"
#include "table_rows.glsl"

void main() {
    if (thread_index() >= launch.n_tasks) return;
    const uvec4 i = value_index(args.rows, thread_index());
    uint64_t row;
    if (!find_table_row(i, row)) return;
    const uint64_t in_table = row + uint64_t(i.x) * args.table.nb[0], in_rows = address_of(args.rows, i);
    const bool writes = args.writes_table != 0;
    move_value(writes ? in_rows : in_table, writes ? args.rows.type : args.table.type, writes ? in_table : in_rows,
               writes ? args.table.type : args.rows.type, args.is_pool != 0);
}
