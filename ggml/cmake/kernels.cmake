# Compiles the kernels once for each instruction set of the target. Only these objects get its compiler flags.
file(GLOB kernel_sources CONFIGURE_DEPENDS src/cpu/kernels/*.c src/quant/search/*.c)

function(ggml_add_kernels isa header)
  cmake_parse_arguments(ARG "" "" "FLAGS;SOURCES" ${ARGN})
  add_library(ggml-${isa} OBJECT ${kernel_sources} ${ARG_SOURCES})
  target_include_directories(ggml-${isa} PRIVATE include src)
  target_compile_definitions(ggml-${isa} PRIVATE ISA=${isa} ISA_HEADER="cpu/${header}")
  # The kernels are templates that need the optimizer, also in a debug build.
  target_compile_options(ggml-${isa} PRIVATE -O2 -fno-math-errno ${ARG_FLAGS})
  # Inline checks in unrolled code take six times as long to compile. Addresses are still checked, by calls.
  if(CRIA_SANITIZE MATCHES "address" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
    target_compile_options(ggml-${isa} PRIVATE -fno-sanitize=undefined -fno-sanitize-address-use-after-scope
      --param=asan-instrumentation-with-call-threshold=0)
  elseif(CRIA_SANITIZE MATCHES "address")
    target_compile_options(ggml-${isa} PRIVATE -fno-sanitize=undefined,fuzzer-no-link
      -fno-sanitize-address-use-after-scope -fsanitize-address-outline-instrumentation)
  endif()
  cria_library_add_objects(ggml ggml-${isa})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(avx2 -mavx2 -mfma -mf16c)
  ggml_add_kernels(avx512 x86/avx512.h FLAGS ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
    SOURCES src/cpu/x86/avx512_bf16.c)
  ggml_add_kernels(avx_vnni x86/avx_vnni.h FLAGS ${avx2} -mavxvnni)
  ggml_add_kernels(avx2 x86/avx2.h FLAGS ${avx2})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  ggml_add_kernels(i8mm arm/i8mm.h FLAGS -march=armv8.2-a+dotprod+i8mm)
  ggml_add_kernels(neon arm/neon.h FLAGS -march=armv8.2-a+dotprod)
endif()
ggml_add_kernels(portable portable/vector.h)
