find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/sanitizer/task_queue.cc)
add_executable(tarn_tests ${sources})
tarn_compile_by_folder(tarn_tests)
add_dependencies(tarn_tests tarn)
target_include_directories(tarn_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tarn_tests PRIVATE tarn_api tarn_cli GTest::gtest GTest::gmock rapidcheck)
set_property(SOURCE support/places.cc PROPERTY COMPILE_DEFINITIONS
  TARN_PROGRAM="${PROJECT_BINARY_DIR}/tarn" TARN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(tarn_tests PRIVATE -O0)
# The linker keeps the first copy of an inline function, which should be an optimised one.
foreach(layer base table iceberg delta)
  target_link_options(tarn_tests PRIVATE LINKER:--whole-archive,$<TARGET_FILE:tarn_${layer}>,--no-whole-archive)
endforeach()
# For simulation/seeded_world.cc.
target_link_options(tarn_tests PRIVATE LINKER:--wrap=getentropy,--wrap=_ZNSt6chrono3_V212system_clock3nowEv)
# For system/file_system_test.cc.
target_link_options(tarn_tests PRIVATE LINKER:--wrap=link,--wrap=fsync)
gtest_discover_tests(tarn_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)

# The target exists in every build, so that clang-tidy checks it.
add_library(task_queue_order OBJECT EXCLUDE_FROM_ALL sanitizer/task_queue.cc)
target_link_libraries(task_queue_order PRIVATE duckdb)
target_compile_options(task_queue_order PRIVATE -fvisibility-inlines-hidden)
if(TARN_SANITIZE STREQUAL "thread")
  target_link_libraries(tarn_tests PRIVATE task_queue_order)
  target_link_libraries(tarn PRIVATE task_queue_order)
endif()

file(GLOB targets CONFIGURE_DEPENDS fuzz/*.cc)
add_executable(fuzzer EXCLUDE_FROM_ALL ${targets} support/fixture.cc support/memory_store.cc
               support/places.cc support/stored_numbers.cc)
target_include_directories(fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzzer PRIVATE tarn_api tarn_server)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
