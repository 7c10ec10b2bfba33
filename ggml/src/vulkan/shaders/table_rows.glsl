/* Finds the row of args.table that goes with a row of args.rows. Returns false for an index out of range. */
bool find_table_row(uvec4 i, out uint64_t row) {
    if (args.is_pool != 0) {
        const int slot = int_at(args.ids.data, i.z);
        if (!check_index(GPU_SLOT, slot, args.table.ne[3] * GGML_PAGE_SLOTS)) return false;
        i = uvec4(0, slot % GGML_PAGE_SLOTS, i.y, slot / GGML_PAGE_SLOTS);
    } else if (args.ids.data != 0) {
        const uint64_t address = address_of(args.ids, wrapped(args.ids, uvec4(i.yzw, 0)));
        int id = int_at(address, 0);
        if (args.ids.type == GGML_TYPE_I64 && int_at(address, 1) != id >> 31) id = 0x7fffffff;
        if (!check_index(GPU_ROW, id, args.table.ne[1])) return false;
        i.y = id;
    }
    row = row_address(args.table, i);
    return true;
}
