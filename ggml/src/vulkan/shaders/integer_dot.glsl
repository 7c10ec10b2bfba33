/* Older versions of glslc lack GL_EXT_integer_dot_product, so this names the instruction: OpSDot, with the capabilities
 * DotProductInput4x8BitPacked and DotProduct. */
#extension GL_EXT_spirv_intrinsics : require

spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(uint a, uint b, spirv_literal int packing);

float dot_of_bytes(uvec4 a, uvec4 b) {
    return float(signed_dot(a.x, b.x, 0) + signed_dot(a.y, b.y, 0) + signed_dot(a.z, b.z, 0) + signed_dot(a.w, b.w, 0));
}
