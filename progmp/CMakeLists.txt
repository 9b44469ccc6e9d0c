file(GLOB PROGMP_SOURCES CONFIGURE_DEPENDS *.c)
add_library(progmp STATIC ${PROGMP_SOURCES})

nanobind_add_module(_progmp NOMINSIZE python/machine.cc python/mock.cc python/module.cc python/tree.cc)
target_link_libraries(_progmp PRIVATE progmp)
install(TARGETS _progmp DESTINATION neatmp)
