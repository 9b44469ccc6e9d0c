cmake_minimum_required(VERSION 3.20)
project(neatmp C CXX)

include(options.cmake)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_subdirectory(neat)
add_subdirectory(progmp)
add_subdirectory(mptcp)
add_subdirectory(fastsim)
add_subdirectory(ns3-mptcp)
add_subdirectory(tunnel)
