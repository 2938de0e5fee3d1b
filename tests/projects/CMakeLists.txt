# Fortran, CUDA C++ from clang and from nvcc, a static library and a shared one.
# The GNUmakefile beside this builds the same program.
cmake_minimum_required(VERSION 3.20)
project(mixed C CXX CUDA Fortran)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(fixtures ${CMAKE_CURRENT_SOURCE_DIR}/../fixtures)

add_library(counting STATIC counting.cu)
set_source_files_properties(counting.cu PROPERTIES LANGUAGE CXX)
target_compile_options(counting PRIVATE -xcuda -fgpu-rdc -foffload-lto --offload-arch=sm_90
                       --cuda-path=${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} -Wno-unknown-cuda-version)

add_library(classify OBJECT ${fixtures}/classify.cu)
target_compile_definitions(classify PRIVATE DEVICE_HAS_COPY)
add_library(shapes SHARED ${fixtures}/shapes.f90 $<TARGET_OBJECTS:classify>)

add_executable(mixed mixed.f90)
target_link_libraries(mixed PRIVATE shapes counting ${CUDART})
target_link_libraries(shapes PRIVATE ${CUDART} stdc++)
set_target_properties(shapes mixed PROPERTIES LINKER_LANGUAGE Fortran)
