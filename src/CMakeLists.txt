# One target a folder. A folder uses only those listed before it; tools/check_layers.py reads the
# order from this file.

function(tarn_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(tarn_${name} STATIC ${sources})
  target_include_directories(tarn_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tarn_${name} PUBLIC ${ARGN})
  # Otherwise our copies of inline functions would take the place of DuckDB's own, which another
  # compiler and standard library built.
  target_link_options(tarn_${name} INTERFACE LINKER:--exclude-libs,libtarn_${name}.a)
endfunction()

tarn_layer(base fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson Snappy::snappy ZLIB::ZLIB
           zstd::libzstd_shared BZip2::BZip2 LibLZMA::LibLZMA Threads::Threads)
tarn_layer(net tarn_base ${CMAKE_DL_LIBS})
tarn_layer(transport aws-cpp-sdk-s3 aws-cpp-sdk-core AWS::aws-crt-cpp CURL::libcurl)
tarn_layer(storage tarn_net)
tarn_layer(avro tarn_base)
tarn_layer(text tarn_storage Iconv::Iconv)
tarn_layer(parquet tarn_storage)
tarn_layer(variant tarn_base)
tarn_layer(table tarn_storage tarn_variant roaring::roaring)
tarn_layer(iceberg tarn_table tarn_avro tarn_parquet)
tarn_layer(delta tarn_table tarn_parquet)
tarn_layer(wire tarn_base)
tarn_layer(catalog tarn_iceberg tarn_delta SQLite3::SQLite3)
tarn_layer(bridge tarn_table tarn_avro tarn_parquet duckdb)
tarn_layer(functions tarn_bridge)
tarn_layer(files tarn_bridge tarn_text re2::re2 hdf5-shared liblzf::liblzf)
tarn_layer(lake tarn_bridge tarn_catalog)
tarn_layer(cdc tarn_lake tarn_files)
tarn_layer(sql tarn_cdc tarn_files tarn_functions)
tarn_layer(pipeline tarn_sql)
tarn_layer(postgres tarn_sql tarn_wire)
tarn_layer(api tarn_pipeline tarn_postgres)
tarn_layer(server tarn_wire OpenSSL::SSL)
tarn_layer(cli tarn_server CLI11::CLI11 ${edit_library})

target_link_libraries(tarn_base PRIVATE AWS::aws-checksums)
target_compile_definitions(tarn_text PRIVATE ZLIB_CONST)

# An object and not an archive, so that it is linked and exported though only DuckDB calls it.
add_library(duckdb_repairs OBJECT duckdb_repairs.cc)
target_link_libraries(duckdb_repairs PRIVATE duckdb)
target_include_directories(duckdb_repairs PRIVATE .)
target_compile_options(duckdb_repairs PRIVATE -fvisibility-inlines-hidden)
target_link_libraries(tarn_bridge INTERFACE $<TARGET_OBJECTS:duckdb_repairs>)

# Building and walking a variant is many small calls, which the higher level inlines.
target_compile_options(tarn_variant PRIVATE $<$<CONFIG:Release>:-O3>)

# DuckDB's headers cost about 8 s a file, so the layers that use them share one precompiled copy.
target_precompile_headers(tarn_bridge PRIVATE bridge/duckdb.h)
# ccache hashes this in place of the precompiled header, whose bytes differ in each checkout. It
# still hashes the headers themselves, with each file.
file(CONFIGURE OUTPUT CMakeFiles/tarn_bridge.dir/cmake_pch.hxx.pch.sum CONTENT bridge/duckdb.h)
set(above_bridge functions files lake cdc sql pipeline postgres api)
foreach(layer ${above_bridge})
  target_precompile_headers(tarn_${layer} REUSE_FROM tarn_bridge)
endforeach()

# Optimising them with a sanitizer's checks takes longer than it saves in the tests.
foreach(layer bridge ${above_bridge})
  target_compile_options(tarn_${layer} PRIVATE $<${is_sanitized}:-O0>)
endforeach()

set_source_files_properties(lake/tasks.cc postgres/settings.cc cli/run.cc cli/shell/shell.cc
  PROPERTIES COMPILE_DEFINITIONS TARN_VERSION="${PROJECT_VERSION}")

# A sanitizer's functions are in the program, and not in its libraries.
if(NOT is_sanitized)
  set(ALL_DEFINED LINKER:--no-undefined)
endif()

# Loaded by name at the first request, since loading the AWS SDK takes longer than a small query.
add_library(libtarn_transport MODULE $<TARGET_OBJECTS:tarn_transport>)
target_link_libraries(libtarn_transport PRIVATE tarn_transport)
target_link_options(libtarn_transport PRIVATE ${ALL_DEFINED})
set_target_properties(libtarn_transport PROPERTIES OUTPUT_NAME tarn_transport)
add_dependencies(tarn_net libtarn_transport)
target_link_options(tarn_net INTERFACE LINKER:-rpath,$<TARGET_FILE_DIR:libtarn_transport>)

# What is installed. It shows only the public API, so it cannot clash with a program's own libraries.
add_library(libtarn SHARED $<TARGET_OBJECTS:tarn_api>)
target_link_libraries(libtarn PRIVATE tarn_api)
target_include_directories(libtarn INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(libtarn INTERFACE cxx_std_20)
target_link_options(libtarn PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    ${ALL_DEFINED})
set_target_properties(libtarn PROPERTIES OUTPUT_NAME tarn EXPORT_NAME tarn SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_executable(tarn main.cc)
target_link_libraries(tarn PRIVATE tarn_cli libtarn)
