# Optional plugins over other libraries, each built where its library is found. See docs/libraries.md.

option(LAYERCHECK_ADAPTERS "Build the adapters to oneDNN, ggml, CLBlast and the Arm Compute Library, where found" ON)
if(NOT LAYERCHECK_ADAPTERS)
  return()
endif()

# Where scripts/fetch-library.sh puts them.
list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/deps/onednn ${PROJECT_SOURCE_DIR}/deps/ggml-native
     ${PROJECT_SOURCE_DIR}/deps/ggml ${PROJECT_SOURCE_DIR}/deps/acl)
set(built_folder ${PROJECT_BINARY_DIR}/${LAYERCHECK_BUILT_ADAPTERS})
set(installed_folder ${CMAKE_INSTALL_LIBDIR}/layercheck)
add_custom_target(adapters)

# layercheck_adapter(<backend name> <source>...): the target layercheck_<backend name>.
function(layercheck_adapter name)
  set(target layercheck_${name})
  message(STATUS "Building the ${name} adapter")
  add_library(${target} MODULE adapter.cpp ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE layercheck::plugin)
  layercheck_optimize_lightly(${target})
  set_target_properties(
    ${target}
    PROPERTIES PREFIX ""
               OUTPUT_NAME ${name}
               LIBRARY_OUTPUT_DIRECTORY ${built_folder}
               CXX_VISIBILITY_PRESET hidden)
  add_dependencies(adapters ${target})
endfunction()

# layercheck_install_adapter(<target> <library>...). If the libraries lie outside the system's folders, the package
# leaves the adapter out, since it could not depend on them.
function(layercheck_install_adapter target)
  cmake_path(GET ARGV1 PARENT_PATH folder)
  if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    install(TARGETS ${target} DESTINATION ${installed_folder} OPTIONAL)
    return()
  endif()
  install(TARGETS ${target} DESTINATION ${installed_folder} COMPONENT unpackaged OPTIONAL)

  # An install outlives the checkout, so it gets copies of fetched libraries.
  file(REAL_PATH ${PROJECT_SOURCE_DIR}/deps fetched_folder)
  file(REAL_PATH ${folder} real_folder)
  cmake_path(IS_PREFIX fetched_folder ${real_folder} is_fetched)
  if(is_fetched)
    set(copied ${ARGN})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/libraries)
  else()
    set_target_properties(${target} PROPERTIES INSTALL_RPATH ${real_folder})
  endif()

  # A process holds one C++ runtime, so the tool has to start with the newer one that the library brings.
  if(EXISTS ${folder}/libstdc++.so.6)
    list(APPEND copied ${folder}/libstdc++.so.6)
    file(MAKE_DIRECTORY ${built_folder})
    file(CREATE_LINK ${folder}/libstdc++.so.6 ${built_folder}/libstdc++.so.6 SYMBOLIC)
    cmake_language(
      DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL set_target_properties layercheck PROPERTIES BUILD_RPATH
      "$ORIGIN/${LAYERCHECK_BUILT_ADAPTERS}" INSTALL_RPATH "$ORIGIN/${LAYERCHECK_INSTALLED_ADAPTERS}/libraries")
  endif()
  foreach(library IN LISTS copied)
    file(REAL_PATH ${library} file)
    cmake_path(GET file FILENAME name)
    string(REGEX MATCH "^.+\\.so(\\.[0-9]+)?" soname ${name})
    install(FILES ${file} DESTINATION ${installed_folder}/libraries RENAME ${soname} COMPONENT unpackaged)
  endforeach()
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  find_package(dnnl 3 CONFIG QUIET)
endif()
if(dnnl_FOUND AND DNNL_CPU_RUNTIME STREQUAL "OMP")
  layercheck_adapter(onednn onednn/operands.cpp onednn/pipeline.cpp onednn/plugin.cpp onednn/product_layers.cpp
                     onednn/simple_layers.cpp onednn/statistics_layers.cpp)
  # omp_set_num_threads is left to the OpenMP runtime that oneDNN itself loads.
  target_link_libraries(layercheck_onednn PRIVATE DNNL::dnnl)
  get_target_property(library DNNL::dnnl LOCATION)
  layercheck_install_adapter(layercheck_onednn ${library})
endif()

# Not by its package file, which demands every device's library that ggml was built with. Not cached,
# so that a native build takes over once it is fetched.
if(NOT CMAKE_CROSSCOMPILING)
  find_path(GGML_INCLUDE_DIR ggml-cpu.h NO_CACHE)
  find_library(GGML_CPU_LIBRARY ggml-cpu NO_CACHE)
  find_library(GGML_BASE_LIBRARY ggml-base NO_CACHE)
endif()
if(GGML_INCLUDE_DIR AND GGML_CPU_LIBRARY AND GGML_BASE_LIBRARY)
  # The header states no version. This is the newest function that the adapter calls.
  file(STRINGS ${GGML_INCLUDE_DIR}/ggml.h ggml_is_recent REGEX "ggml_softplus")
endif()
if(ggml_is_recent)
  layercheck_adapter(ggml ggml/attention.cpp ggml/graph.cpp ggml/plugin.cpp)
  target_include_directories(layercheck_ggml SYSTEM PRIVATE ${GGML_INCLUDE_DIR})
  target_link_libraries(layercheck_ggml PRIVATE ${GGML_CPU_LIBRARY} ${GGML_BASE_LIBRARY})
  layercheck_install_adapter(layercheck_ggml ${GGML_CPU_LIBRARY} ${GGML_BASE_LIBRARY})
endif()

if(LAYERCHECK_OPENCL)
  find_package(OpenCL QUIET)
endif()
if(OpenCL_FOUND)
  find_package(CLBlast CONFIG QUIET)
endif()
if(CLBlast_FOUND)
  layercheck_adapter(clblast clblast/plugin.cpp)
  target_compile_definitions(layercheck_clblast PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_link_libraries(layercheck_clblast PRIVATE clblast OpenCL::OpenCL)
  get_target_property(library clblast LOCATION)
  layercheck_install_adapter(layercheck_clblast ${library})
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The headers of release 20.08, which the adapter is written for; later ones dropped this file.
  find_path(ACL_INCLUDE_DIR arm_compute/core/NEON/NEKernels.h PATH_SUFFIXES aarch64-linux-gnu)
  find_library(ACL_LIBRARY arm_compute PATH_SUFFIXES aarch64-linux-gnu)
  find_library(ACL_CORE_LIBRARY arm_compute_core PATH_SUFFIXES aarch64-linux-gnu)
endif()
if(ACL_INCLUDE_DIR AND ACL_LIBRARY AND ACL_CORE_LIBRARY)
  layercheck_adapter(acl acl/arithmetic_layers.cpp acl/copy_layers.cpp acl/function.cpp acl/plugin.cpp)
  # One of its headers uses `requires` as a name.
  set_target_properties(layercheck_acl PROPERTIES CXX_STANDARD 17)
  # On x86-64 only the cross build compiles it, so missing includes must show there.
  set_target_properties(layercheck_acl PROPERTIES UNITY_BUILD OFF)
  target_include_directories(layercheck_acl SYSTEM PRIVATE ${ACL_INCLUDE_DIR})
  target_link_libraries(layercheck_acl PRIVATE ${ACL_LIBRARY} ${ACL_CORE_LIBRARY})
  layercheck_install_adapter(layercheck_acl ${ACL_LIBRARY} ${ACL_CORE_LIBRARY})
endif()
