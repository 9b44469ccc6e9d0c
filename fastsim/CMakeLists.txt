file(GLOB FASTSIM_SOURCES CONFIGURE_DEPENDS *.cc)
add_library(fastsim STATIC ${FASTSIM_SOURCES})
target_link_libraries(fastsim PUBLIC mptcp)
# One translation unit, so that a packet's way through the classes is inlined.
set_target_properties(fastsim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

nanobind_add_module(_fast NOMINSIZE python/module.cc)
target_link_libraries(_fast PRIVATE fastsim mptcp_python)
install(TARGETS _fast DESTINATION neatmp)
