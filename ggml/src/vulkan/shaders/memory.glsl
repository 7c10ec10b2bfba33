/* Reading and writing by address. */
#define POINTER(Name, type, alignment) layout(buffer_reference, buffer_reference_align = alignment, scalar) buffer Name { type at; }
POINTER(Byte, uint8_t, 1);
POINTER(Short, uint16_t, 2);
POINTER(Word, uint, 4);
POINTER(Float, float, 4);
POINTER(TwoWords, uvec2, 8);
POINTER(FourWords, uvec4, 16);
POINTER(LooseFourWords, uvec4, 4);
POINTER(FourFloats, vec4, 16);

uint byte_at(uint64_t address) { return uint(Byte(address).at); }
uint short_at(uint64_t address) { return uint(Short(address).at); }
float half_at(uint64_t address) { return unpackHalf2x16(short_at(address)).x; }
int int_at(uint64_t list, uint i) { return int(Word(list + 4 * uint64_t(i)).at); }
float float_at(uint64_t list, uint i) { return Float(list + 4 * uint64_t(i)).at; }

/* For a list that may be absent. Some drivers load from an address that all threads share even where none of them takes
 * the branch, so the address itself must be harmless. */
float float_or(uint64_t list, uint i, float absent) {
    const float value = Float(list == 0 ? launch.zeros : list + 4 * uint64_t(i)).at;
    return list == 0 ? absent : value;
}

uint64_t row_address(gpu_view view, uvec4 i) {
    return view.data + uint64_t(i.y) * view.nb[1] + uint64_t(i.z) * view.nb[2] + uint64_t(i.w) * view.nb[3];
}

uint64_t address_of(gpu_view view, uvec4 i) { return row_address(view, i) + uint64_t(i.x) * view.nb[0]; }

uvec4 wrapped(gpu_view view, uvec4 i) {
    if (view.wraps != 0) i %= uvec4(view.ne[0], view.ne[1], view.ne[2], view.ne[3]);
    return i;
}

float f32_at(gpu_view view, uvec4 i) { return Float(address_of(view, i)).at; }

/* Rounds to nearest even, keeping the bits above the lowest `n_dropped`. A driver's own conversion may truncate. */
uint rounded_bits(float value, uint n_dropped) {
    const uint bits = floatBitsToUint(value), unit = 1u << n_dropped;
    if ((bits & 0x7fffffffu) > 0x7f800000u) return 0x7fc00000u;
    return (bits + unit / 2 - 1 + (bits >> n_dropped & 1)) & ~(unit - 1);
}

uint to_half(float value) { return packHalf2x16(vec2(uintBitsToFloat(rounded_bits(value, 13)), 0)); }
uint to_halves(vec2 values) { return to_half(values.x) | to_half(values.y) << 16; }

/* F32, F16 or BF16 */
float load_float(uint64_t address, int type) {
    if (type == GGML_TYPE_F32) return Float(address).at;
    const uint bits = short_at(address);
    return type == GGML_TYPE_F16 ? unpackHalf2x16(bits).x : uintBitsToFloat(bits << 16);
}

void store_float(uint64_t address, int type, float value) {
    if (type == GGML_TYPE_F32) {
        Float(address).at = value;
    } else {
        Short(address).at = uint16_t(type == GGML_TYPE_F16 ? to_half(value) : rounded_bits(value, 16) >> 16);
    }
}

int truncated(float value) {
    if (isnan(value)) return 0;
    return value >= 2147483648.0 ? 0x7fffffff : int(max(value, -2147483648.0));
}

/* Types are as gpu_copy_args says. With `saturates`, a float stays within the range of F16. */
void move_value(uint64_t from, int from_type, uint64_t to, int to_type, bool saturates) {
    if (from_type != to_type) {
        float value = from_type == GGML_TYPE_I32 ? float(int_at(from, 0)) : load_float(from, from_type);
        if (saturates) value = isnan(value) ? 0 : clamp(value, -65504, 65504);
        if (to_type == GGML_TYPE_I32) {
            Word(to).at = uint(truncated(value));
        } else {
            store_float(to, to_type, value);
        }
    } else if (to_type == GGML_TYPE_I32) {
        Word(to).at = Word(from).at;
    } else if (to_type == GGML_TYPE_I16) {
        Short(to).at = uint16_t(short_at(from));
    } else {
        Byte(to).at = uint8_t(byte_at(from));
    }
}
