# The package is assembled in the build folder's python/, which can then be used as a PYTHONPATH.

find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(python PRIVATE libtarn tarn_base)
tarn_compile_by_folder(python)
set_target_properties(python PROPERTIES OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tarn)

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tarn)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tarn/*.py tarn/*.pyi tarn/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
