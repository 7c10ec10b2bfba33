/* How a row's attention ends. A row is one head of one token, and `i` is its index in the result. */

/* What a split leaves in args.partials: its peak score, the sum of its weights, and its weighted values. */
uint64_t partial_address(uvec4 i, uint split) {
    const uint row = (i.w * args.to.ne[2] + i.z) * args.to.ne[1] + i.y;
    return args.partials + 4 * (uint64_t(row) * args.n_splits + split) * (args.to.ne[0] + 2);
}

void store_attended(uvec4 i, float value, float peak, float total) {
    total += exp(min(float_or(args.sinks, i.y, -INFINITY) - peak, 87));
    Float(address_of(args.to, i)).at = total == 0 ? 0 : value / total;
}
