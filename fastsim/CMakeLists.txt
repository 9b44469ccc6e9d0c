# The connection layer is compiled again here, in one unit with the simulator, so that a packet's whole way is inlined.
file(GLOB FASTSIM_SOURCES CONFIGURE_DEPENDS *.cc)
get_target_property(MPTCP_SOURCES mptcp SOURCES)
add_library(fastsim STATIC ${FASTSIM_SOURCES} ${MPTCP_SOURCES})
target_link_libraries(fastsim PUBLIC progmp)
# Packing neighbouring fields into vectors makes loads wait for the narrower stores before them.
target_compile_options(fastsim PRIVATE -fno-tree-slp-vectorize)
set_target_properties(fastsim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

nanobind_add_module(_fast NOMINSIZE python/module.cc)
target_link_libraries(_fast PRIVATE mptcp_python fastsim)
install(TARGETS _fast DESTINATION neatmp)
