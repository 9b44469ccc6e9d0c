file(GLOB PROGMP_SOURCES CONFIGURE_DEPENDS *.c)
add_library(progmp STATIC ${PROGMP_SOURCES} precompiled/library.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS progmp.h)
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/progmp.h PROGMP_DIGEST)
string(SUBSTRING ${PROGMP_DIGEST} 0 16 PROGMP_INTERFACE)
target_compile_definitions(progmp PRIVATE PROGMP_LOADS_LIBRARIES PROGMP_INTERFACE="${PROGMP_INTERFACE}")
target_link_libraries(progmp PRIVATE ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  file(GLOB NATIVE_SOURCES CONFIGURE_DEPENDS native/*.c)
  target_sources(progmp PRIVATE ${NATIVE_SOURCES})
  target_compile_definitions(progmp PRIVATE PROGMP_HAS_NATIVE_CODE)
endif()

if(NOT nanobind_FOUND) # the tunnel alone is being built
  return()
endif()

nanobind_add_module(_progmp NOMINSIZE python/bytecode.cc python/machine.cc python/mock.cc python/module.cc python/tree.cc)
target_link_libraries(_progmp PRIVATE progmp)
install(TARGETS _progmp DESTINATION neatmp)

# fuzz/run builds these. The target only tells clang-tidy how.
add_library(progmp_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/compiler.cc fuzz/machine.cc)
