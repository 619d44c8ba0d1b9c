# For someone who only typed `pip install`: names all that is missing at once.

set(missing)
function(layercheck_require header package)
  find_path(folder ${header} NO_CACHE)
  if(NOT folder)
    set(missing ${missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

layercheck_require(CLI/CLI.hpp libcli11-dev)
layercheck_require(nlohmann/json.hpp nlohmann-json3-dev)
layercheck_require(fmt/core.h libfmt-dev)
layercheck_require(dlpack/dlpack.h libdlpack-dev)
if(LAYERCHECK_OPENCL)
  layercheck_require(CL/cl.h ocl-icd-opencl-dev)
endif()
if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Some libraries' headers are missing. On Debian and Ubuntu:\n"
                      "  sudo apt-get install ${missing}\n"
                      "If they lie in another prefix, name it in the environment variable CMAKE_PREFIX_PATH.")
endif()
