/* A product's inputs, and the forms in which args.prepared holds them, row after row. */

/* Of the inputs that meet row `i` of the result. */
uvec4 input_index(uvec4 i) { return uvec4(0, i.y % args.inputs.ne[1], i.zw); }

uint64_t prepared_row(uvec4 i, uint bytes_per_group, uint n_more_bytes) {
    const uvec4 own = input_index(i);
    const uint row = (own.w * args.inputs.ne[2] + own.z) * args.inputs.ne[1] + own.y;
    return args.prepared + uint64_t(row) * (ceil_div(args.inputs.ne[0], 32) * bytes_per_group + n_more_bytes);
}

/* As bytes, a row is three lists with 16 bytes for each group of 32 values: its first levels, its other levels, and as
 * floats its scale and the sums of both parts. Neighbouring threads then read neighbouring bytes. */
uint64_t row_of_bytes(uvec4 i) { return prepared_row(i, VULKAN_BYTES_GROUP_SIZE, 0); }
uint64_t group_of_bytes(uint64_t row, uint group, uint list) { return row + 16 * (list * (args.inputs.ne[0] / 32) + group); }

/* As halves, a row is the factor that undoes its scaling, and then its values, with zeros up to a whole group. */
uint64_t row_of_halves(uvec4 i) { return prepared_row(i, VULKAN_HALVES_GROUP_SIZE, VULKAN_HALVES_HEADER_SIZE); }
