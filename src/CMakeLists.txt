# One target a folder. A folder uses only those listed before it; tools/check_layers.py reads the
# order from this file.

function(tarn_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(tarn_${name} STATIC ${sources})
  target_include_directories(tarn_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tarn_${name} PUBLIC ${ARGN})
endfunction()

tarn_layer(base fmt::fmt nlohmann_json::nlohmann_json Snappy::snappy ZLIB::ZLIB
           zstd::libzstd_shared Threads::Threads)
tarn_layer(storage tarn_base)
tarn_layer(avro tarn_base)
tarn_layer(table tarn_storage roaring::roaring)
tarn_layer(iceberg tarn_table tarn_avro)
tarn_layer(delta tarn_table)
tarn_layer(catalog tarn_iceberg tarn_delta SQLite3::SQLite3)
tarn_layer(bridge tarn_table tarn_avro duckdb)
tarn_layer(files tarn_bridge simdjson::simdjson)
tarn_layer(lake tarn_bridge tarn_catalog)
tarn_layer(cdc tarn_lake)
tarn_layer(sql tarn_cdc tarn_files)
tarn_layer(api tarn_sql)
tarn_layer(cli tarn_api CLI11::CLI11)

# DuckDB's headers cost about 8 s a file, so the layers that use them share one precompiled copy.
target_precompile_headers(tarn_bridge PRIVATE bridge/duckdb.h)
foreach(layer files lake cdc sql api)
  target_precompile_headers(tarn_${layer} REUSE_FROM tarn_bridge)
endforeach()

target_compile_definitions(tarn_cli PRIVATE TARN_VERSION="${PROJECT_VERSION}")
add_executable(tarn main.cc)
target_link_libraries(tarn PRIVATE tarn_cli)
