/* What every shader starts with. Define ARGUMENTS as the name of its struct first. All memory is reached by address, so
 * no descriptor limits the size of a tensor. */
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require

#include "declarations.glsl"

/* The specialization constants are the fields of vulkan_variant, in order. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint GROUP_SIZE = 1;
#define OPTION(n) layout(constant_id = 6 + n) const

layout(push_constant) uniform Launch { vulkan_push launch; };
layout(std430, binding = 0) uniform Arguments { ARGUMENTS args; };

#include "memory.glsl"

#define THREAD gl_LocalInvocationIndex
#define INFINITY uintBitsToFloat(0x7f800000u)
#define LOWEST (-3.0e38)

uint ceil_div(uint x, uint n) { return (x + n - 1) / n; }

/* The grid has a second dimension only because a device limits the first. */
uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
uint thread_index() { return group_index() * GROUP_SIZE + THREAD; }

/* Takes the lowest digit off a number whose digits have different bases. */
uint take_digit(inout uint number, uint base) {
    const uint digit = number % base;
    number /= base;
    return digit;
}

uvec4 row_index(gpu_view view, uint row) {
    const uint i1 = take_digit(row, view.ne[1]), i2 = take_digit(row, view.ne[2]);
    return uvec4(0, i1, i2, row);
}

uvec4 value_index(gpu_view view, uint value) {
    const uint column = take_digit(value, view.ne[0]);
    return uvec4(column, row_index(view, value).yzw);
}

layout(buffer_reference, buffer_reference_align = 4) buffer Fault { gpu_fault record; };

/* Reports an index that is out of range. */
bool check_index(int kind, int value, uint limit) {
    if (value >= 0 && uint(value) < limit) return true;
    if (atomicCompSwap(Fault(launch.fault).record.index, uint(GPU_NO_FAULT), uint(kind)) == GPU_NO_FAULT) {
        Fault(launch.fault).record.value = value;
        Fault(launch.fault).record.limit = limit;
    }
    return false;
}
