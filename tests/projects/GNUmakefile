# The same program as CMakeLists.txt builds. Run it from an empty folder, with make -f.
here := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(here) $(here)../fixtures
CUDA_DIR ?= /usr/local/cuda
LIBS = $(CUDART) -Wl,-rpath,$(dir $(CUDART)),-rpath,$(CURDIR)

mixed: mixed.o libshapes.so libcounting.a
	+flang $(LDFLAGS) $< -L. -lshapes -lcounting $(LIBS) -o $@

libshapes.so: shapes.o classify.o
	+flang $(LDFLAGS) -shared $^ $(LIBS) -lstdc++ -o $@

libcounting.a: counting.o
	$(AR) rcs $@ $^

mixed.o: shapes.o

%.o: %.f90
	flang -fPIC -c $<

classify.o: classify.cu
	nvcc -Xcompiler -fPIC -arch=sm_90 -DDEVICE_HAS_COPY -c $<

counting.o: counting.cu
	clang++ -fPIC -fgpu-rdc -foffload-lto --offload-arch=sm_90 --cuda-path=$(CUDA_DIR) -Wno-unknown-cuda-version -c $<
