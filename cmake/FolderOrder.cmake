# Keeps each top-level folder from including the ones that it may not use. This file is also the script that scans a
# folder's include lines.

if(CMAKE_SCRIPT_MODE_FILE)
  list(JOIN HIDDEN "|" hidden)
  file(GLOB_RECURSE files ${FOLDER}/*.[ch] ${FOLDER}/*.[ch]pp)
  foreach(file IN LISTS files)
    file(STRINGS ${file} lines REGEX "^[ \t]*#[ \t]*include[ \t]*[\"<](/|[^\">]*\\./|(${hidden})/)")
    foreach(line IN LISTS lines)
      message(SEND_ERROR " ${file}: ${line}\n Give a path from the repository's root, and none into ${hidden}.")
    endforeach()
  endforeach()
  return()
endif()

add_custom_target(folder_order ALL)

# layercheck_add_folder(<folder> HIDE <folder>...) is add_subdirectory for code that must not include those folders.
function(layercheck_add_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" HIDE)

  # Every target below the folder finds an #error before it finds a hidden header.
  set(stubs ${PROJECT_BINARY_DIR}/hidden/${folder})
  file(REMOVE_RECURSE ${stubs})
  foreach(hidden IN LISTS arg_HIDE)
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${hidden}/*.h ${hidden}/*.hpp)
    foreach(header IN LISTS headers)
      file(WRITE ${stubs}/${header} "#error \"${folder}/ may not include ${hidden}/: see docs/architecture.md\"\n")
    endforeach()
  endforeach()
  set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES ${stubs})
  add_subdirectory(${folder})
  set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES "")

  # The stubs miss a relative path, and a header that only another folder compiles.
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.[ch] ${folder}/*.[ch]pp)
  set(stamp ${PROJECT_BINARY_DIR}/hidden/${folder}.scanned)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/${folder} "-DHIDDEN=${arg_HIDE}" -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Checking the includes of ${folder}/"
    VERBATIM)
  target_sources(folder_order PRIVATE ${stamp})
endfunction()
