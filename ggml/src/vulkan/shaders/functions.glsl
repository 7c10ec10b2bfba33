/* Functions of one value. Vulkan lets a driver's tanh, sin and cos be off in the fourth digit, so these are our own. */

float exp_minus_one(float x) {
    if (abs(x) > 0.25) return exp(x) - 1;
    return x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720))))));
}

float hyperbolic_tangent(float x) {
    const float rise = exp_minus_one(2 * clamp(x, -15, 15));
    return isnan(x) ? x : rise / (rise + 2);
}

float sigmoid(float x) { return x < -87 ? 0 : 1 / (1 + exp(-min(x, 87))); }

/* The normal distribution's share below x, by formula 7.1.26 of Abramowitz and Stegun. */
float normal_share(float x) {
    const float z = min(abs(x), 15) * 0.70710678, t = 1 / (1 + 0.3275911 * z);
    const float series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
    const float tail = t * series * exp(-z * z) / 2;
    return x < 0 ? tail : 1 - tail;
}

/* ln(1 + e) = 2 atanh(e / (2 + e)), as a series. */
float softplus(float x) {
    const float e = exp(-min(abs(x), 200)), z = e / (2 + e), q = z * z;
    return max(x, 0) + 2 * z * (1 + q * (1.0 / 3 + q * (1.0 / 5 + q * (1.0 / 7 + q * (1.0 / 9 + q * (1.0 / 11))))));
}

/* It goes by the bits, since a device may take subnormals for zero. */
float logarithm(float x) {
    const uint bits = floatBitsToUint(x);
    if (bits << 1 == 0) return -INFINITY;
    if (bits >= 0x7f800000u) return bits == 0x7f800000u ? x : uintBitsToFloat(0x7fc00000u);
    return bits < 0x00800000u ? log(float(bits)) - 149 * 0.69314718 : log(x);
}

/* A quarter turn is split in three, so that the first two products are exact. */
vec2 cosine_and_sine(float angle) {
    const float quarters = roundEven(angle * 0.63661977);
    precise const float r = angle - quarters * 1.5703125 - quarters * 4.83751297e-4 - quarters * 7.54978995e-8;
    const float q = r * r;
    const float s = r + r * q * (-1.0 / 6 + q * (1.0 / 120 + q * (-1.0 / 5040 + q * (1.0 / 362880))));
    const float c = 1 + q * (-1.0 / 2 + q * (1.0 / 24 + q * (-1.0 / 720 + q * (1.0 / 40320))));
    const vec2 turned = (int(quarters) & 1) == 0 ? vec2(c, s) : vec2(-s, c);
    return (int(quarters) & 2) == 0 ? turned : -turned;
}

float hard_sigmoid(float x) { return clamp(x / 6 + 0.5, 0, 1); }

float unary(int function, float x) {
    switch (function) {
    case GGML_UNARY_OP_ABS: return abs(x);
    case GGML_UNARY_OP_SGN: return sign(x);
    case GGML_UNARY_OP_NEG: return -x;
    case GGML_UNARY_OP_STEP: return x > 0 ? 1 : 0;
    case GGML_UNARY_OP_TANH: return hyperbolic_tangent(x);
    case GGML_UNARY_OP_ELU: return x > 0 ? x : exp_minus_one(x);
    case GGML_UNARY_OP_RELU: return max(x, 0);
    case GGML_UNARY_OP_SIGMOID: return sigmoid(x);
    case GGML_UNARY_OP_GELU: return x * sigmoid(1.59576912 * x * (1 + 0.044715 * x * x));
    case GGML_UNARY_OP_GELU_QUICK: return x * sigmoid(1.702 * x);
    case GGML_UNARY_OP_GELU_ERF: return x * normal_share(x);
    case GGML_UNARY_OP_SILU: return x * sigmoid(x);
    case GGML_UNARY_OP_HARDSWISH: return x * hard_sigmoid(x);
    case GGML_UNARY_OP_HARDSIGMOID: return hard_sigmoid(x);
    case GGML_UNARY_OP_EXP: return exp(x);
    case GGML_UNARY_OP_EXPM1: return exp_minus_one(x);
    case GGML_UNARY_OP_SOFTPLUS: return softplus(x);
    case GGML_UNARY_OP_FLOOR: return floor(x);
    case GGML_UNARY_OP_CEIL: return ceil(x);
    case GGML_UNARY_OP_ROUND: return abs(x - trunc(x)) < 0.5 ? trunc(x) : trunc(x) + sign(x);
    default: return trunc(x);
    }
}

/* The heads past a power of two take the slopes between the others'. */
float alibi_slope(uint head, uint n_heads, float max_bias) {
    const uint power = 1u << findMSB(n_heads);
    return exp2(-max_bias * (head < power ? float(head + 1) : float(head - power) + 0.5) / float(power));
}
