/* The rows that a group attends for, the pages that they see, and their scores. A tile is some heads of some tokens,
 * which share a head of the keys. The including shader defines ROWS and attend_to_page. */
#include "attended.glsl"
#include "functions.glsl"

struct Row {
    uvec4 i;
    int sequence, n_slots, position;
    float slope;
};

shared Row rows[ROWS];
shared uint last_seen[2];

struct Page {
    uint64_t keys, values;
    uint first_slot, n_slots; /* counted along the sequence */
    uint first_in_pool;
    uint first_row, end_row; /* those of its sequence */
};

uint split, key_head, batch;

void attend_to_page(Page page);

bool is_paged() { return args.queries != 0; }

/* A row that lies outside the result, or whose query is out of range, sees no slots. */
Row describe_row(uint row, uint first_head, uint first_token) {
    const uint n_sharing = args.q.ne[1] / args.keys.ne[2], head = first_head + row % TILE_HEADS;
    const uvec4 i = uvec4(0, key_head * n_sharing + head, first_token + row / TILE_HEADS, batch);
    if (head >= n_sharing || i.z >= args.q.ne[2] || row / TILE_HEADS >= TILE_TOKENS) return Row(uvec4(~0u), -1, 0, 0, 0);
    const float slope = alibi_slope(i.y, args.q.ne[1], args.max_bias);
    if (!is_paged()) return Row(i, 0, int(args.keys.ne[1]), 0, slope);

    const int sequence = int_at(args.queries, 3 * i.z), n_slots = int_at(args.queries, 3 * i.z + 1);
    const bool is_valid = check_index(GPU_SEQUENCE, sequence, args.page_table.ne[1]) &&
                          check_index(GPU_SLOT_COUNT, n_slots, args.page_table.ne[0] * GGML_PAGE_SLOTS + 1);
    return Row(i, sequence, is_valid ? n_slots : 0, int_at(args.queries, 3 * i.z + 2), args.max_bias == 0 ? 0 : slope);
}

bool is_in_result(Row row) { return row.i.x == 0; }

/* Ends with a barrier. */
bool find_rows() {
    uint task = group_index();
    if (task >= launch.n_tasks) return false;
    const uint first_head = take_digit(task, ceil_div(args.q.ne[1] / args.keys.ne[2], TILE_HEADS)) * TILE_HEADS;
    const uint n_token_tiles = ceil_div(args.q.ne[2], TILE_TOKENS);
    /* A prompt's last tokens have the most to do, so they start first. */
    const uint first_token = (n_token_tiles - 1 - take_digit(task, n_token_tiles)) * TILE_TOKENS;
    split = take_digit(task, args.n_splits);
    key_head = take_digit(task, args.keys.ne[2]);
    batch = task;
    if (THREAD < ROWS) rows[THREAD] = describe_row(THREAD, first_head, first_token);
    if (THREAD < 2) last_seen[THREAD] = 0;
    barrier();
    return true;
}

int chunk_of(int position) { return position < 0 ? -1 - (-1 - position) / args.chunk : position / args.chunk; }

/* Whether any query at a position from `first` to `last` may see the slot at `position`. */
bool is_in_reach(int position, int first, int last) {
    if (args.window != 0 && (first - position >= args.window || position - last >= args.window)) return false;
    return args.chunk == 0 || (chunk_of(position) >= chunk_of(first) && chunk_of(position) <= chunk_of(last));
}

int position_of(Page page, uint slot) {
    return args.slot_positions == 0 || slot >= page.n_slots ? 0 : int_at(args.slot_positions, page.first_in_pool + slot);
}

/* From the product of a row's query and a slot's key. */
float score_of(float product, uint row, Page page, uint slot, int position) {
    const Row own = rows[row];
    if (row < page.first_row || row >= page.end_row || page.first_slot + slot >= own.n_slots) return -INFINITY;
    if (!is_in_reach(position, own.position, own.position)) return -INFINITY;
    float score = product * args.scale;
    if (args.softcap != 0) score = args.softcap * hyperbolic_tangent(score / args.softcap);
    if (args.mask.data != 0) {
        const uvec4 i = wrapped(args.mask, uvec4(page.first_slot + slot, own.i.z, own.i.y, own.i.w));
        return score + own.slope * load_float(address_of(args.mask, i), args.mask.type);
    }
    const int lead = position - own.position, reach = int(args.position_biases.ne[0] / 2);
    if (args.position_biases.data != 0)
        score += f32_at(args.position_biases, uvec4(reach + clamp(lead, -reach, reach), own.i.y, 0, 0));
    return score - own.slope * float(abs(lead));
}

bool locate(inout Page page, int sequence) {
    uvec4 start = uvec4(0, page.first_slot, key_head, 0);
    if (is_paged()) {
        const int id = int_at(row_address(args.page_table, uvec4(0, sequence, 0, 0)), page.first_slot / GGML_PAGE_SLOTS);
        if (!check_index(GPU_PAGE, id, args.keys.ne[3])) return false;
        start.yw = uvec2(0, id);
    } else {
        start.w = batch / (args.q.ne[3] / args.keys.ne[3]);
    }
    page.keys = row_address(args.keys, start);
    page.values = row_address(args.values, start);
    page.first_in_pool = start.w * GGML_PAGE_SLOTS;
    return true;
}

/* Threads vote with the number of the visit, in two cells by turns, which spares clearing them. */
uint n_visits = 0;

bool is_seen(Page page, int first_position, int last_position) {
    if (args.window == 0 && args.chunk == 0) return true;
    n_visits++;
    if (THREAD < page.n_slots && is_in_reach(position_of(page, THREAD), first_position, last_position))
        atomicMax(last_seen[n_visits % 2], n_visits);
    barrier();
    return last_seen[n_visits % 2] == n_visits;
}

/* Neighbouring rows of one sequence share a pass over its pages, of which each split takes every nth. */
void attend_to_pages() {
    Page page = Page(0, 0, 0, 0, 0, 0, 0);
    while (page.end_row < ROWS) {
        page.first_row = page.end_row;
        const int sequence = rows[page.first_row].sequence;
        int n_slots = 0, first_position = 0x7fffffff, last_position = -0x7fffffff;
        for (; page.end_row < ROWS; page.end_row++) {
            const Row row = rows[page.end_row];
            if (!is_in_result(row)) continue;
            if (row.sequence != sequence) break;
            n_slots = max(n_slots, row.n_slots);
            first_position = min(first_position, row.position);
            last_position = max(last_position, row.position);
        }
        for (page.first_slot = split * GGML_PAGE_SLOTS; page.first_slot < n_slots; page.first_slot += args.n_splits * GGML_PAGE_SLOTS) {
            page.n_slots = min(n_slots - page.first_slot, GGML_PAGE_SLOTS);
            if (locate(page, sequence) && is_seen(page, first_position, last_position)) attend_to_page(page);
        }
    }
}

/* `value` is the weighted sum, and `total` the sum of the weights, both relative to `peak`. */
void finish_value(Row row, uint column, float value, float peak, float total) {
    if (args.n_splits == 1) {
        store_attended(uvec4(column, row.i.yzw), value, peak, total);
        return;
    }
    const uint64_t partial = partial_address(row.i, split);
    Float(partial + 4 * (2 + column)).at = value;
    if (column > 0) return;
    Float(partial).at = peak;
    Float(partial + 4).at = total;
}
