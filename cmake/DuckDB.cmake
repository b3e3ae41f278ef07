# Defines the target `duckdb`: the makers' prebuilt library, with the headers of the same release.
# Compiling DuckDB takes far longer than everything else together.

set(duckdb_version 2.0.0)

find_package(DuckDB ${duckdb_version} EXACT CONFIG QUIET)
if(DuckDB_FOUND)
  return()
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "The prebuilt DuckDB is pinned for Linux on x86-64 only. "
                      "Install DuckDB ${duckdb_version} and set DuckDB_DIR.")
endif()

set(duckdb_root ${PROJECT_SOURCE_DIR}/build/duckdb-${duckdb_version})

# Runs a package client that leaves `archive` in duckdb_root, checks it, and unpacks `PATTERNS`.
function(tarn_fetch archive sha256)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMMAND;PATTERNS")
  if(EXISTS ${duckdb_root}/${archive}.unpacked)
    return()
  endif()
  message(STATUS "Fetching ${archive}")
  file(MAKE_DIRECTORY ${duckdb_root})
  execute_process(COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${duckdb_root} OUTPUT_QUIET
                  COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 ${duckdb_root}/${archive} actual)
  if(NOT actual STREQUAL sha256)
    file(REMOVE ${duckdb_root}/${archive})
    message(FATAL_ERROR "${archive} has the SHA-256 ${actual}; expected ${sha256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${duckdb_root}/${archive} DESTINATION ${duckdb_root}
       PATTERNS ${arg_PATTERNS})
  file(REMOVE ${duckdb_root}/${archive})
  file(TOUCH ${duckdb_root}/${archive}.unpacked)
endfunction()

tarn_fetch(duckdb-node-bindings-linux-x64-${duckdb_version}-r.1.tgz
  2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556
  COMMAND npm pack --silent @duckdb/node-bindings-linux-x64@${duckdb_version}-r.1
  PATTERNS package/libduckdb.so package/LICENSE)

set(duckdb_source duckdb-${duckdb_version}/external/duckdb)
tarn_fetch(duckdb-${duckdb_version}.tar.gz
  09de511ef0dc76a5213e8d3d87a8b89bb4d3e8a6fe73a9f60dc001269946b44f
  COMMAND python3 -m pip download --quiet --no-deps --no-binary duckdb duckdb==${duckdb_version}
  PATTERNS ${duckdb_source}/src/include ${duckdb_source}/third_party/utf8proc/include)

add_library(duckdb SHARED IMPORTED GLOBAL)
set_target_properties(duckdb PROPERTIES IMPORTED_LOCATION ${duckdb_root}/package/libduckdb.so)
target_include_directories(duckdb INTERFACE
  ${duckdb_root}/${duckdb_source}/src/include
  ${duckdb_root}/${duckdb_source}/third_party/utf8proc/include)
