layercheck_library(core cgroups.cpp cores.cpp dtype.cpp file.cpp quantization.cpp shape.cpp tensor.cpp tensor_desc.cpp
                   text.cpp)
target_link_libraries(layercheck_core PUBLIC fmt::fmt)
