layercheck_library(datasets block_fill.cpp fill.cpp npy.cpp npy_header.cpp python_literal.cpp)
layercheck_embed(layercheck_datasets builtin_dataset_files shapes/acl.json shapes/models.json shapes/tails.json
                 shapes/transformers.json)
target_link_libraries(layercheck_datasets PUBLIC layercheck_core)
