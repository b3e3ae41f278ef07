# Each layer is one folder and one static library, which is named for the folder's last part. A layer
# includes only the layers that are listed before it; tools/check_layers.py reads the order from here.

# tarn_layer(<folder> [EXCEPT <path within it>...] USES <target>...)
function(tarn_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCEPT;USES")
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  foreach(path ${arg_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "/src/${folder}/${path}(/|$)")
  endforeach()
  add_library(tarn_${name} STATIC ${sources})
  tarn_compile_by_folder(tarn_${name})
  target_include_directories(tarn_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tarn_${name} PUBLIC ${arg_USES})
  # Otherwise our copies of inline functions would take the place of DuckDB's own, which another
  # compiler and standard library built.
  target_link_options(tarn_${name} INTERFACE LINKER:--exclude-libs,libtarn_${name}.a)
endfunction()

tarn_layer(base USES fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson Snappy::snappy ZLIB::ZLIB
           zstd::libzstd_shared BZip2::BZip2 LibLZMA::LibLZMA Threads::Threads ${CMAKE_DL_LIBS})

tarn_layer(io/http USES tarn_base)
tarn_layer(io/transport USES aws-cpp-sdk-s3 aws-cpp-sdk-core AWS::aws-crt-cpp CURL::libcurl)
tarn_layer(io/storage USES tarn_http)

tarn_layer(encoding/avro USES tarn_base)
tarn_layer(encoding/text USES tarn_storage Iconv::Iconv)
tarn_layer(encoding/parquet USES tarn_storage)
tarn_layer(encoding/variant USES tarn_base)
tarn_layer(encoding/pgwire USES tarn_base)

tarn_layer(format/table USES tarn_storage tarn_variant roaring::roaring)
tarn_layer(format/iceberg USES tarn_table tarn_avro tarn_parquet)
tarn_layer(format/delta USES tarn_table tarn_parquet)

tarn_layer(catalog USES tarn_iceberg tarn_delta SQLite3::SQLite3)
tarn_layer(connector EXCEPT postgres/library mysql/library kafka/library USES tarn_catalog tarn_pgwire)

tarn_layer(engine/duck EXCEPT workarounds/replaced_functions.cc workarounds/faster_zstd.cc
           USES tarn_table tarn_avro tarn_parquet duckdb)
tarn_layer(engine/functions USES tarn_duck)
tarn_layer(engine/files USES tarn_duck tarn_connector tarn_text re2::re2 hdf5-shared liblzf::liblzf)
tarn_layer(engine/spark USES tarn_functions ICU::uc OpenSSL::Crypto re2::re2 ${pcre2_library})
tarn_layer(engine EXCEPT duck functions files spark USES tarn_spark tarn_catalog)

tarn_layer(cdc USES tarn_engine tarn_files)
tarn_layer(replica USES tarn_cdc tarn_connector)
tarn_layer(sql EXCEPT postgres USES tarn_replica tarn_cdc tarn_files tarn_functions re2::re2)
tarn_layer(sql/postgres USES tarn_sql tarn_pgwire)
tarn_layer(pipeline USES tarn_sql)
tarn_layer(api USES tarn_pipeline tarn_postgres)

tarn_layer(frontend/server USES tarn_pgwire OpenSSL::SSL)
tarn_layer(frontend/monitor USES tarn_server)
tarn_layer(frontend/cli USES tarn_monitor CLI11::CLI11 ${edit_library})

# The status page is compiled in, so that the program needs no files beside it.
foreach(type html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS frontend/monitor/page/status.${type})
  file(READ frontend/monitor/page/status.${type} status_${type})
endforeach()
configure_file(frontend/monitor/page/status_page.h.in generated/status_page.h @ONLY)
target_include_directories(tarn_monitor PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# The package's own target would compile in TLS and compression, which the monitor does not use.
target_include_directories(tarn_monitor SYSTEM PRIVATE ${httplib_folder})

target_include_directories(tarn_base SYSTEM PUBLIC ${xxhash_folder})

# Small C libraries, for checksums and base64. None of them loads the AWS SDK.
target_link_libraries(tarn_base PRIVATE AWS::aws-checksums AWS::aws-c-common
                                        libdeflate::libdeflate_shared)

# An object and not an archive, so that it is linked and exported though only DuckDB calls it.
add_library(duckdb_repairs OBJECT engine/duck/workarounds/replaced_functions.cc
            engine/duck/workarounds/faster_zstd.cc)
target_link_libraries(duckdb_repairs PRIVATE duckdb zstd::libzstd_shared)
target_include_directories(duckdb_repairs PRIVATE .)
target_compile_options(duckdb_repairs PRIVATE -fvisibility-inlines-hidden)
target_link_libraries(tarn_duck INTERFACE $<TARGET_OBJECTS:duckdb_repairs>)

# Building and walking a variant is many small calls, which the higher level inlines.
target_compile_options(tarn_variant PRIVATE $<$<CONFIG:Release>:-O3>)

# Compiles `header` once, as part of the layer `owner`, for that layer and the others that follow.
function(tarn_share_precompiled header owner)
  target_precompile_headers(tarn_${owner} PRIVATE ${header})
  # ccache hashes this file in place of the precompiled header, whose bytes differ in each checkout.
  # It still hashes the headers themselves, with each source file.
  file(CONFIGURE OUTPUT CMakeFiles/tarn_${owner}.dir/cmake_pch.hxx.pch.sum CONTENT ${header})
  foreach(layer ${ARGN})
    target_precompile_headers(tarn_${layer} REUSE_FROM tarn_${owner})
  endforeach()
endfunction()

tarn_share_precompiled(base/precompiled.h storage parquet avro text table iceberg delta catalog
                       connector)
# DuckDB's headers would cost about 8 s for each unit.
set(above_duck functions files spark engine cdc replica sql postgres pipeline api)
tarn_share_precompiled(engine/duck/duckdb.h duck ${above_duck})

# Optimising them with a sanitizer's checks takes longer than it saves in the tests.
foreach(layer duck ${above_duck})
  target_compile_options(tarn_${layer} PRIVATE $<${is_sanitized}:-O0>)
endforeach()

# A sanitizer's functions are in the program, and not in its libraries.
if(NOT is_sanitized)
  set(ALL_DEFINED LINKER:--no-undefined)
endif()

# Loaded by name at the first request, since loading the AWS SDK takes longer than a small query.
add_library(libtarn_transport MODULE $<TARGET_OBJECTS:tarn_transport>)
target_link_libraries(libtarn_transport PRIVATE tarn_transport)
target_link_options(libtarn_transport PRIVATE ${ALL_DEFINED})
set_target_properties(libtarn_transport PROPERTIES OUTPUT_NAME tarn_transport)
add_dependencies(tarn_http libtarn_transport)
target_link_options(tarn_http INTERFACE LINKER:-rpath,$<TARGET_FILE_DIR:libtarn_transport>)

# Each of these links what one connector needs, and is loaded by name at the first connection.
# tarn_connector_library(<name> <source> <library>)
function(tarn_connector_library name source library)
  add_library(libtarn_${name} MODULE connector/${source})
  target_include_directories(libtarn_${name} PRIVATE .)
  target_link_libraries(libtarn_${name} PRIVATE ${library})
  target_link_options(libtarn_${name} PRIVATE ${ALL_DEFINED})
  set_target_properties(libtarn_${name} PROPERTIES OUTPUT_NAME tarn_${name})
  add_dependencies(tarn_connector libtarn_${name})
endfunction()

tarn_connector_library(libpq postgres/library/libpq.cc PostgreSQL::PostgreSQL)
tarn_connector_library(crypto mysql/library/crypto.cc OpenSSL::SSL)
tarn_connector_library(rdkafka kafka/library/librdkafka.cc ${rdkafka_library})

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

add_executable(tarn frontend/main.cc)
target_link_libraries(tarn PRIVATE tarn_cli libtarn)
