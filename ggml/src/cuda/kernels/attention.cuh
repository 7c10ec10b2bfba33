/* What the attention kernels share: tiles, the slots that a query sees, their scores, and how a row ends. A row is one
 * head of one token, and goes by its index in the result. */
#pragma once

#include "cuda/kernels/result.cuh"

/* Some heads of some tokens, which share a head of the keys. */
struct AttentionTile {
    Index first;
    uint32_t n_heads, n_tokens, key_head, split, slice;
};

INLINED AttentionTile find_attention_tile(const cuda_attention_args &own) {
    const gpu_attention_args &args = own.attention;
    const uint32_t n_sharing = args.q.ne[1] / args.keys.ne[2], n_token_tiles = ceil_div(args.q.ne[2], own.tile_tokens);
    uint32_t task = blockIdx.x;
    const uint32_t slice = take_digit(task, own.n_slices);
    const uint32_t head = take_digit(task, ceil_div(n_sharing, own.tile_heads)) * own.tile_heads;
    const uint32_t key_head = take_digit(task, args.keys.ne[2]), split = take_digit(task, args.n_splits);
    /* A prompt's last tokens have the most to do, so they start first. */
    const uint32_t token = (n_token_tiles - 1 - take_digit(task, n_token_tiles)) * own.tile_tokens;
    return {{0, key_head * n_sharing + head, token, task},
            min(n_sharing - head, own.tile_heads),
            min(args.q.ne[2] - token, own.tile_tokens),
            key_head,
            split,
            slice};
}

/* Of the first `n_slots` of its sequence it sees those at positions from `lowest` to `highest`. */
struct Query {
    int sequence, position, lowest, highest;
    uint32_t n_slots;

    __device__ bool reaches(int other) const { return other >= lowest && other <= highest; }
};

INLINED Query query_of(const cuda_header &header, const gpu_attention_args &args, uint32_t token) {
    if (!args.queries) return {0, 0, INT32_MIN, INT32_MAX, args.keys.ne[1]};
    const ggml_paged_query given = pointer<ggml_paged_query>(args.queries)[token];
    const bool is_valid =
        check_index(header, GPU_SEQUENCE, given.sequence, args.page_table.ne[1]) &&
        check_index(header, GPU_SLOT_COUNT, given.n_slots, args.page_table.ne[0] * GGML_PAGE_SLOTS + 1);
    long long lowest = INT32_MIN, highest = INT32_MAX;
    const long long position = given.position;
    if (args.window) {
        lowest = max(lowest, position - args.window + 1);
        highest = min(highest, position + args.window - 1);
    }
    if (args.chunk) {
        const int rest = given.position % args.chunk, in_chunk = rest < 0 ? rest + args.chunk : rest;
        lowest = max(lowest, position - in_chunk);
        highest = min(highest, position - in_chunk + args.chunk - 1);
    }
    return {given.sequence, given.position, (int)lowest, (int)highest, is_valid ? (uint32_t)given.n_slots : 0};
}

struct Page {
    uint64_t keys, values, positions;
    uint32_t n_slots; /* 0 if its number is out of range */

    __device__ int position_of(uint32_t slot) const {
        return positions && slot < n_slots ? pointer<int32_t>(positions)[slot] : 0;
    }
};

INLINED Page page_at(const cuda_header &header, const gpu_attention_args &args, const AttentionTile &tile,
                     const Query &query, uint32_t first_slot) {
    Index start = {0, first_slot, tile.key_head, 0};
    if (args.queries) {
        const Index entry = {first_slot / GGML_PAGE_SLOTS, (uint32_t)query.sequence, 0, 0};
        const int id = *pointer<int32_t>(address_of(args.page_table, entry));
        if (!check_index(header, GPU_PAGE, id, args.keys.ne[3])) return {};
        start = {0, 0, tile.key_head, (uint32_t)id};
    } else {
        start.w = tile.first.w / (args.q.ne[3] / args.keys.ne[3]);
    }
    const uint64_t offset = (uint64_t)start.w * GGML_PAGE_SLOTS * sizeof(int32_t);
    return {row_address(args.keys, start), row_address(args.values, start),
            args.slot_positions ? args.slot_positions + offset : 0,
            min(query.n_slots - first_slot, (uint32_t)GGML_PAGE_SLOTS)};
}

INLINED bool adjusts_scores(const gpu_attention_args &args) {
    return args.softcap != 0 || args.max_bias != 0 || args.mask.data || args.position_biases.data;
}

/* For a slot that the row sees, whose position is `lead` after the query's. */
CALLED float adjusted_score(const gpu_attention_args &args, Index row, uint32_t slot, float lead, float score) {
    if (args.softcap != 0) score = args.softcap * tanhf(score / args.softcap);
    const float slope = args.max_bias != 0 ? alibi_slope(row.y, args.q.ne[1], args.max_bias) : 0;
    if (args.mask.data)
        return score + (args.max_bias != 0 ? slope : 1) * float_at(args.mask, {slot, row.z, row.y, row.w});
    if (args.position_biases.data) {
        const float reach = (float)(args.position_biases.ne[0] / 2);
        score += f32_at(args.position_biases, {(uint32_t)(reach + fminf(fmaxf(lead, -reach), reach)), row.y, 0, 0});
    }
    return score - slope * fabsf(lead);
}

INLINED float lead_of(int position, int query_position) {
    return (float)(int)((uint32_t)position - (uint32_t)query_position);
}

/* What a split leaves for a row: its peak score, the sum of its weights, and unless that is 0 its weighted values. */
INLINED float *partial_of(const gpu_attention_args &args, Index row, uint32_t split) {
    const uint64_t n = (row.w * args.to.ne[2] + row.z) * args.to.ne[1] + row.y;
    return pointer<float>(args.partials) + (n * args.n_splits + split) * (args.to.ne[0] + 2);
}

INLINED float final_factor(const gpu_attention_args &args, Index row, float peak, float total) {
    total += expf(fminf(float_or(args.sinks, row.y, -INFINITY) - peak, 87));
    return total == 0 ? 0 : 1 / total;
}

/* Where a row's weighted values go, if anywhere, and what multiplies them. */
struct Ending {
    float *values;
    float factor;
};

/* `total` is relative to `peak`. One thread leads for each row and split. */
INLINED Ending end_row(const gpu_attention_args &args, Index row, uint32_t split, float peak, float total, bool leads) {
    if (args.n_splits == 1) return {pointer<float>(row_address(args.to, row)), final_factor(args, row, peak, total)};
    float *partial = partial_of(args, row, split);
    if (leads) {
        partial[0] = peak;
        partial[1] = total;
    }
    return {total == 0 ? nullptr : partial + 2, 1};
}
