file(GLOB MPTCP_SOURCES CONFIGURE_DEPENDS *.cc congestion/*.cc)
list(FILTER MPTCP_SOURCES EXCLUDE REGEX "/live_connection.cc$") # no simulator needs it
add_library(mptcp STATIC ${MPTCP_SOURCES})
target_link_libraries(mptcp PUBLIC progmp)
add_library(mptcp_live STATIC EXCLUDE_FROM_ALL live_connection.cc)
target_link_libraries(mptcp_live PUBLIC mptcp)

# An engine's Python module links this beside its build of the connection layer, and calls mptcp::define_simulate.
add_library(mptcp_python INTERFACE)
target_sources(mptcp_python INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/python/convert.cc)
