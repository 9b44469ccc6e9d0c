# Not find_package(ns3): the wheel's CMake files name paths of the machine that built it.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c
          "from importlib.metadata import distribution; print(distribution('ns3').locate_file('ns3'))"
  OUTPUT_VARIABLE NS3_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${NS3_ROOT}/lib64/libns3.44-internet.so")
  message(STATUS "The ns-3.44 wheel is not installed: building without the ns3 engine")
  return()
endif()

nanobind_add_module(_ns3 NOMINSIZE module.cc sender.cc simulation.cc)
target_include_directories(_ns3 SYSTEM PRIVATE ${NS3_ROOT}/include)
target_link_libraries(_ns3 PRIVATE mptcp_python mptcp)
foreach(library internet network core)
  target_link_libraries(_ns3 PRIVATE ${NS3_ROOT}/lib64/libns3.44-${library}.so)
endforeach()
# Wheels and editable installs both put the module in site-packages/neatmp, beside site-packages/ns3.
set_target_properties(_ns3 PROPERTIES INSTALL_RPATH "$ORIGIN/../ns3/lib64")
install(TARGETS _ns3 DESTINATION neatmp)
