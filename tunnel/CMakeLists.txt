# Part of the Python package, which does without it where a library is missing. Also a project of its own:
#   cmake -S tunnel -B build/tunnel && cmake --build build/tunnel
cmake_minimum_required(VERSION 3.20)
get_filename_component(ROOT ${CMAKE_CURRENT_SOURCE_DIR} DIRECTORY)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "")
  project(neatmp-tunnel C CXX)
  include(${ROOT}/options.cmake)
  add_subdirectory(${ROOT}/progmp progmp EXCLUDE_FROM_ALL)
  add_subdirectory(${ROOT}/mptcp mptcp EXCLUDE_FROM_ALL)
  set(IF_MISSING FATAL_ERROR)
  set(DESTINATION bin)
else()
  set(IF_MISSING STATUS)
  set(DESTINATION neatmp)
endif()

find_package(OpenSSL 3.0 QUIET)
find_package(CLI11 2.1 QUIET)
find_package(nlohmann_json 3.10 QUIET)
find_path(EVENT_INCLUDE event2/dns.h)
find_library(EVENT_LIBRARY event)
if(NOT (CMAKE_SYSTEM_NAME STREQUAL "Linux" AND OpenSSL_FOUND AND CLI11_FOUND AND nlohmann_json_FOUND
        AND EVENT_INCLUDE AND EVENT_LIBRARY))
  message(${IF_MISSING} "No tunnel is built. It needs Linux, and the libraries that Debian calls "
                        "libssl-dev, libevent-dev, libcli11-dev and nlohmann-json3-dev")
  return()
endif()

# The shipped schedulers, as pairs of a name and a text.
file(GLOB SCHEDULERS CONFIGURE_DEPENDS ${ROOT}/schedulers/*.progmp ${ROOT}/learned/*.progmp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SCHEDULERS})
foreach(file ${SCHEDULERS})
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  string(APPEND LIBRARY "{\"${name}\", R\"progmp(${text})progmp\"},\n")
endforeach()
file(CONFIGURE OUTPUT library.inc CONTENT "@LIBRARY@" @ONLY)

file(GLOB TUNNEL_SOURCES CONFIGURE_DEPENDS *.cc)
add_executable(neatmp-tunnel ${TUNNEL_SOURCES})
target_include_directories(neatmp-tunnel PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(neatmp-tunnel SYSTEM PRIVATE ${EVENT_INCLUDE})
target_link_libraries(neatmp-tunnel PRIVATE mptcp_live OpenSSL::SSL ${EVENT_LIBRARY} CLI11::CLI11
                                            nlohmann_json::nlohmann_json)
# GCC 12 sees an overlap in every sum of strings (its bug 105329).
target_compile_options(neatmp-tunnel PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
set_source_files_properties(main.cc control.cc status.cc PROPERTIES COMPILE_OPTIONS -Os)
# It faces the network.
target_compile_options(neatmp-tunnel PRIVATE -fstack-protector-strong)
target_compile_definitions(neatmp-tunnel PRIVATE _GLIBCXX_ASSERTIONS)
install(TARGETS neatmp-tunnel DESTINATION ${DESTINATION})

if(SKBUILD)
  add_library(neatmp-guest-clock MODULE guest_clock.c)
  set_target_properties(neatmp-guest-clock PROPERTIES C_VISIBILITY_PRESET default)
  install(TARGETS neatmp-guest-clock DESTINATION neatmp)
endif()

# fuzz/run builds this. The target only tells clang-tidy how.
add_library(tunnel_fuzz OBJECT EXCLUDE_FROM_ALL fuzz/frames.cc)
