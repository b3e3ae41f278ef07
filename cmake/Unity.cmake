# Most of a file's compile time goes on headers, so the files of one folder are compiled as one unit.
# A name in an unnamed namespace must therefore be unique within its folder.
# The preset `separate` compiles each file by itself, which makes a small edit quicker to rebuild.
function(tarn_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
