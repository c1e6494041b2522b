# The install holds no trace of the platform that it was configured for: each consumer chooses its own.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/hipbuf")
set(generated "${PROJECT_BINARY_DIR}/package")
configure_package_config_file(cmake/installed-config.cmake.in "${generated}/hipbuf-config.cmake"
  INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file("${generated}/hipbuf-config-version.cmake"
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/hipbuf TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES
  "${generated}/hipbuf-config.cmake" "${generated}/hipbuf-config-version.cmake"
  cmake/hipbuf-platform.cmake cmake/hipbuf-targets.cmake cmake/hipbuf-kernels.cmake cmake/hipbuf-bindings.cmake
  cmake/compiled.cpp cmake/compiled-rtc.cpp cmake/kernels.cpp cmake/hipcc-launcher
  DESTINATION "${package_dir}")

# For projects that are built with make. The prefix is found from the file's own place, so an install can be moved.
set(pkgconfig_dir "${CMAKE_INSTALL_DATADIR}/pkgconfig")
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig"
  OUTPUT_VARIABLE headers_from_pkgconfig)
hipbuf_detail_list_fortran_modules(fortran_modules)
list(JOIN fortran_modules " " fortran_modules)
foreach(name hipbuf hipbuf-sim)
  configure_file(cmake/packages/${name}.pc.in "${generated}/${name}.pc" @ONLY)
  install(FILES "${generated}/${name}.pc" DESTINATION "${pkgconfig_dir}")
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "hipbuf-${PROJECT_VERSION}")
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "/build(-[^/]*)?/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
