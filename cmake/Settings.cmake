# Compiler settings and dependencies that all targets share.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-psabi)
# No fused multiply-add unless a kernel asks for it: fills and the reference give the same bits on every machine.
add_compile_options(-ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # False reports inside std::string's operator+.
endif()
if(LAYERCHECK_FUZZ)
  set(LAYERCHECK_SANITIZE ON)
  add_compile_options(-fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
endif()
if(LAYERCHECK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
if(CMAKE_CROSSCOMPILING)
  # The cross sysroot has no fmt, so use the host's headers.
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
else()
  find_package(fmt REQUIRED)
endif()

# For code that also goes into the library which Python loads. The linker makes the binary's calls direct again.
function(layercheck_relocatable target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

# layercheck_library(<name> <source>...): the static library layercheck_<name>.
function(layercheck_library name)
  add_library(layercheck_${name} STATIC ${ARGN})
  target_include_directories(layercheck_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  add_dependencies(layercheck_${name} folder_order)
  layercheck_relocatable(layercheck_${name})
endfunction()

# For a library whose files register themselves: the linker takes from an archive only the objects that something names.
function(layercheck_link_every_object target)
  target_link_libraries(${target} INTERFACE $<TARGET_OBJECTS:${target}>)
endfunction()

# For code without hot loops: it compiles in half the time.
function(layercheck_optimize_lightly target)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
endfunction()
