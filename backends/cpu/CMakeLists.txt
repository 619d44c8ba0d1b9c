file(GLOB planning CONFIGURE_DEPENDS *.cpp layers/*.cpp)
file(GLOB every_family CONFIGURE_DEPENDS kernels/*.cpp)

layercheck_library(cpu ${planning})
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(layercheck_cpu PUBLIC layercheck_host PRIVATE OpenMP::OpenMP_CXX)
set(optimize $<$<NOT:$<CONFIG:Debug>>:$<IF:$<BOOL:${LAYERCHECK_SANITIZE}>,-O1,-O2>>)
target_compile_options(layercheck_cpu PRIVATE ${optimize})
layercheck_link_every_object(layercheck_cpu)

# Compiles a variant of each family in SOURCES, into the namespace <name>, against simd/<header>.hpp. NEEDS names
# features of features.hpp. They give both the compiler's flags and what the variants ask of a processor.
function(layercheck_variants name header lanes)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "NEEDS;SOURCES")
  set(features feature::none)
  set(flags)
  foreach(feature IN LISTS arg_NEEDS)
    string(APPEND features |feature::${feature})
    if(x86)
      list(APPEND flags -m${feature})
    elseif(NOT feature STREQUAL "simd")
      string(APPEND flags +${feature})
    endif()
  endforeach()
  if(flags AND NOT x86)
    string(PREPEND flags -march=armv8.2-a)
  endif()

  set(target layercheck_cpu_${name})
  add_library(${target} OBJECT ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  layercheck_relocatable(${target})
  target_compile_definitions(
    ${target} PRIVATE LAYERCHECK_ISA=${name} "LAYERCHECK_FEATURES=(${features})" LAYERCHECK_LANES=${lanes}
                      LAYERCHECK_ISA_HEADER="backends/cpu/simd/${header}.hpp")
  # GCC's AVX-512 header draws its own warnings.
  target_compile_options(
    ${target} PRIVATE ${optimize} -fno-math-errno ${flags}
                      "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  if(LAYERCHECK_SANITIZE) # Marking the scope of every inlined vector takes a sixth of the compile time.
    target_compile_options(${target} PRIVATE -fno-sanitize-address-use-after-scope)
  endif()
  if(arg_NEEDS MATCHES "avx512|avxvnni")
    # A test program may bring its own build of these: see tests/cpu/Emulated.cmake.
    set_property(TARGET ${target} PROPERTY NEEDS ${arg_NEEDS})
    set_property(TARGET layercheck_cpu APPEND PROPERTY VARIANTS_BEYOND_AVX2 ${target})
    set(is_wanted $<NOT:$<BOOL:$<TARGET_PROPERTY:EMULATES_X86>>>)
    target_link_libraries(layercheck_cpu INTERFACE $<${is_wanted}:$<TARGET_OBJECTS:${target}>>)
  else()
    target_link_libraries(layercheck_cpu INTERFACE $<TARGET_OBJECTS:${target}>)
  endif()
  add_dependencies(layercheck_cpu ${target})
  set_property(TARGET layercheck_cpu APPEND PROPERTY VARIANT_OBJECTS $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Early scheduling interleaves independent polynomials.
  set_source_files_properties(kernels/activate.cpp kernels/softmax.cpp PROPERTIES COMPILE_OPTIONS
                                                                                  "-fschedule-insns;-fsched-pressure")
  # These are written in the order in which they should run. GCC would hoist loads until sums spill, keep a register for
  # every address, and bunch the prefetches, which alone costs a product 7%.
  set(as_written -fno-schedule-insns -fno-schedule-insns2 -fno-ivopts)
  set_source_files_properties(kernels/depthwise.cpp kernels/float_tiles.cpp
                              kernels/thin_products.cpp PROPERTIES COMPILE_OPTIONS "${as_written}")
  set_source_files_properties(kernels/attention_panels.cpp kernels/attention_streams.cpp PROPERTIES COMPILE_OPTIONS
                                                                                                    "${as_written}")
  set_source_files_properties(kernels/bf16_tiles.cpp kernels/f16_tiles.cpp PROPERTIES COMPILE_OPTIONS "${as_written}")
  set_source_files_properties(kernels/block_products.cpp kernels/byte_tiles.cpp PROPERTIES COMPILE_OPTIONS
                                                                                           "${as_written}")
  set_source_files_properties(kernels/transpose.cpp PROPERTIES COMPILE_OPTIONS "${as_written};-ftree-vectorize")
endif()

set(byte_products kernels/block_products.cpp kernels/byte_tiles.cpp)
layercheck_variants(generic generic 4 SOURCES ${every_family})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(x86 ON)
  layercheck_variants(avx2 avx2 8 NEEDS avx2 fma f16c SOURCES ${every_family})
  layercheck_variants(avx512 avx512 16 NEEDS avx2 fma f16c avx512f avx512bw avx512dq avx512vl SOURCES ${every_family})
  layercheck_variants(avx_vnni avx2 8 NEEDS avx2 fma f16c avxvnni SOURCES ${byte_products})
  layercheck_variants(avx512_vnni avx512 16 NEEDS avx2 fma f16c avx512f avx512bw avx512dq avx512vl avx512vnni
                      SOURCES ${byte_products})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  layercheck_variants(neon neon 4 NEEDS simd SOURCES ${every_family})
  layercheck_variants(neon_dot neon 4 NEEDS simd dotprod SOURCES ${byte_products})
  layercheck_variants(neon_fhm neon 4 NEEDS simd dotprod fp16fml SOURCES kernels/f16_tiles.cpp)
  layercheck_variants(neon_i8mm neon 4 NEEDS simd dotprod fp16fml i8mm SOURCES ${byte_products})
  layercheck_variants(neon_bf16 neon 4 NEEDS simd dotprod fp16fml i8mm bf16 SOURCES kernels/bf16_tiles.cpp)
endif()
