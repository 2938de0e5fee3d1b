# A library that knows nothing of OpenMP, called from one parallel loop. See docs/porting.md.
#
#   FC=fatweld-flang FFLAGS='-O2 -fopenmp --offload-arch=sm_90' cmake -B build
#   cmake --build build && build/temperatures
cmake_minimum_required(VERSION 3.24)
project(gas Fortran)

add_library(gas roots.f90 gas.f90)
add_executable(temperatures main.f90)
target_link_libraries(temperatures gas)
