/* Cooperative matrices of F16 with sums in F32, in a shape that the device offers. */
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_spirv_intrinsics : require

/* RoundingModeRTE for 16 bits: left to itself, a driver may truncate. */
spirv_execution_mode(capabilities = [4467], 4462, 16);

layout(constant_id = 13) const uint M = 8;
layout(constant_id = 14) const uint N = 8;
layout(constant_id = 15) const uint K = 8;

#define LEFT coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define RIGHT coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define SUMS coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define BY_ROW gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMN gl_CooperativeMatrixLayoutColumnMajor

uint two_halves(vec2 values) { return packFloat2x16(f16vec2(values)); }
uvec4 eight_halves(vec4 a, vec4 b) { return uvec4(two_halves(a.xy), two_halves(a.zw), two_halves(b.xy), two_halves(b.zw)); }
