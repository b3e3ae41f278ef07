# Installs the program, the library with its headers and CMake package, and every library that those
# need beyond the C runtime. The result can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS tarn RUNTIME DESTINATION bin)
install(TARGETS libtarn EXPORT tarn LIBRARY DESTINATION lib)
install(DIRECTORY include/tarn DESTINATION include)
install(FILES LICENSE DESTINATION share/tarn)

install(EXPORT tarn NAMESPACE tarn:: FILE tarn-config.cmake DESTINATION lib/cmake/tarn)
write_basic_package_version_file(tarn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tarn-config-version.cmake DESTINATION lib/cmake/tarn)

install(CODE "
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python_EXECUTABLE}\"
    \"${PROJECT_SOURCE_DIR}/tools/bundle.py\" \"$<TARGET_FILE:tarn>\" \"$<TARGET_FILE:libtarn>\"
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
    \"$<TARGET_FILE:libtarn_transport>\" \"$<TARGET_FILE:libtarn_libpq>\"
    \"$<TARGET_FILE:libtarn_crypto>\" \"$<TARGET_FILE:libtarn_rdkafka>\")")
