layercheck_library(
  cpu
  blocking.cpp
  cpu_backend.cpp
  host_device.cpp
  instruction_sets.cpp
  layers/activation.cpp
  layers/convolution.cpp
  layers/convolution_depthwise.cpp
  layers/convolution_gemm.cpp
  layers/convolution_winograd.cpp
  layers/fully_connected.cpp
  layers/gemm.cpp
  layers/gemm_thin.cpp
  layers/rearrange.cpp
  layers/roi_align.cpp
  layers/softmax.cpp
  layers/winograd_transforms.cpp
  output_stage.cpp
  packed_weights.cpp
  parallel.cpp
  product.cpp
  transfer.cpp
  view.cpp
  weighted_sum.cpp
  window.cpp
  winograd_stages.cpp)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(layercheck_cpu PUBLIC layercheck_host PRIVATE OpenMP::OpenMP_CXX)
set(optimize $<$<NOT:$<CONFIG:Debug>>:$<IF:$<BOOL:${LAYERCHECK_SANITIZE}>,-O1,-O2>>)
target_compile_options(layercheck_cpu PRIVATE ${optimize})

# Compiles the hot loops for one instruction set, into a namespace of that name.
function(layercheck_instruction_set name header lanes)
  set(target layercheck_cpu_${name})
  add_library(
    ${target} OBJECT
    kernels/activate.cpp
    kernels/convert.cpp
    kernels/copy_rows.cpp
    kernels/depthwise.cpp
    kernels/pool_bins.cpp
    kernels/softmax.cpp
    kernels/table.cpp
    kernels/thin_products.cpp
    kernels/tile.cpp
    kernels/transpose.cpp
    kernels/winograd.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(
    ${target} PRIVATE LAYERCHECK_ISA=${name} LAYERCHECK_ISA_NAME="${name}" LAYERCHECK_LANES=${lanes}
                      LAYERCHECK_ISA_HEADER="backends/cpu/simd/${header}.hpp")
  # GCC's AVX-512 header draws its own warnings.
  target_compile_options(
    ${target} PRIVATE ${optimize} -fno-math-errno ${ARGN}
                      "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  target_sources(layercheck_cpu PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Early scheduling interleaves independent polynomials.
  set_source_files_properties(kernels/activate.cpp kernels/softmax.cpp PROPERTIES COMPILE_OPTIONS
                                                                                  "-fschedule-insns;-fsched-pressure")
  # These are written in the order in which they should run. GCC would hoist loads until sums spill, keep a register for
  # every address, and bunch the prefetches, which alone costs a product 7%.
  set(as_written -fno-schedule-insns -fno-schedule-insns2 -fno-ivopts)
  set_source_files_properties(kernels/depthwise.cpp kernels/thin_products.cpp kernels/tile.cpp
                              PROPERTIES COMPILE_OPTIONS "${as_written}")
  set_source_files_properties(kernels/transpose.cpp PROPERTIES COMPILE_OPTIONS "${as_written};-ftree-vectorize")
endif()

layercheck_instruction_set(generic generic 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  layercheck_instruction_set(avx2 avx2 8 -mavx2 -mfma -mf16c)
  layercheck_instruction_set(avx512 avx512 16 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  layercheck_instruction_set(neon neon 4)
  layercheck_instruction_set(neon_dot neon 4 -march=armv8.2-a+dotprod)
endif()
