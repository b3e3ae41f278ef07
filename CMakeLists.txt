cmake_minimum_required(VERSION 3.29)
project(tarn VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)

# Otherwise our copies of inline functions would take the place of DuckDB's own, which another
# compiler and standard library built.
add_link_options(LINKER:--exclude-libs,ALL)

find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(roaring CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(Snappy CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)
include(cmake/DuckDB.cmake)

add_subdirectory(src)

option(TARN_TESTS "Build the tests" ON)
if(TARN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
