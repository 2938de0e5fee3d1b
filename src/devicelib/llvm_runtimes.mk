# LLVM's runtimes for NVIDIA GPUs, which Debian does not package. They are built from LLVM's own
# source, which `make build-deps` keeps in .tools, as bitcode that suits every GPU.
KEPT_LLVM_SOURCE := .tools/llvm-source
LLVM_SOURCE ?= $(KEPT_LLVM_SOURCE)
DEVICE_CXX ?= $(LLVM_DIR)/bin/clang++
export LLVM_SOURCE

GPU_LIBRARIES := $(BUILD)/lib/fatweld/nvptx64
GPU_OBJECTS := $(BUILD)/obj/nvptx64
LICENCES := $(BUILD)/share/doc/fatweld/licences
LLVM_SOURCE_VERSION := $(shell sed -n 's/.*set.LLVM_VERSION_[A-Z]* \([0-9]*\).$$/\1/p' \
                           $(LLVM_SOURCE)/cmake/Modules/LLVMVersion.cmake 2>/dev/null | paste -sd.)
LLVM_RUNTIME_FLAGS := -std=c++17 --target=nvptx64-nvidia-cuda --cuda-feature=+ptx63 -flto \
                      -Wno-unknown-cuda-version -fvisibility=hidden -nogpulib -fno-rtti \
                      -fno-exceptions -ffile-prefix-map=$(LLVM_SOURCE)/=

# A source's files bear the dates of its release, so times alone do not show a change of source.
LLVM_SOURCE_STAMP := $(GPU_OBJECTS)/llvm-$(LLVM_SOURCE_VERSION).stamp
$(LLVM_SOURCE_STAMP):
	@mkdir -p $(@D)
	$(RM) $(@D)/llvm-*.stamp && touch $@

$(LICENCES)/llvm-%.txt: $(LLVM_SOURCE)/%/LICENSE.TXT
	install -D -m 644 $< $@

# OpenMP's device runtime, with the flags of LLVM's own build. Vectorised accesses to its shared
# state would keep the link from folding that state away.
OPENMP_SOURCES := $(filter-out %/Stub.cpp,$(sort $(wildcard $(LLVM_SOURCE)/openmp/device/src/*.cpp)))
OPENMP_FLAGS := -O3 -nostdlibinc -fconvergent-functions -mllvm -vectorize-slp=false \
                -DSHARED_SCRATCHPAD_SIZE=512 \
                $(addprefix -I$(LLVM_SOURCE)/,openmp/device/include libc offload/include llvm/include)

$(GPU_OBJECTS)/openmp/%.o: $(LLVM_SOURCE)/openmp/device/src/%.cpp $(LLVM_SOURCE_STAMP) \
                           src/devicelib/llvm_runtimes.mk
	@mkdir -p $(@D)
	$(DEVICE_CXX) $(LLVM_RUNTIME_FLAGS) $(OPENMP_FLAGS) -c $< -o $@

# fatweld's device link reads the module. Clang's own, for stock objects, asks for the archive.
$(GPU_LIBRARIES)/openmp.bc: $(patsubst %.cpp,$(GPU_OBJECTS)/openmp/%.o,$(notdir $(OPENMP_SOURCES)))
	@mkdir -p $(@D)
	$(LLVM_DIR)/bin/llvm-link $^ -o $@

$(GPU_LIBRARIES)/libompdevice.a: $(GPU_LIBRARIES)/openmp.bc
	cp $< $(GPU_OBJECTS)/ompdevice.o
	$(RM) $@ && $(LLVM_DIR)/bin/llvm-ar rcD $@ $(GPU_OBJECTS)/ompdevice.o

include src/devicelib/flang_rt/rules.mk

LLVM_RUNTIMES := $(addprefix $(GPU_LIBRARIES)/,openmp.bc libompdevice.a) $(FORTRAN_RUNTIMES) \
                 $(patsubst %,$(LICENCES)/llvm-%.txt,openmp libc flang-rt)

.PHONY: llvm-runtimes
all: llvm-runtimes
ifneq ($(filter $(LLVM_MAJOR).%,$(LLVM_SOURCE_VERSION)),)
llvm-runtimes: $(LLVM_RUNTIMES)
else ifeq ($(filter-out $(KEPT_LLVM_SOURCE),$(LLVM_SOURCE)),)
llvm-runtimes:
	@echo "LLVM $(LLVM_MAJOR)'s source is not here, so its device runtimes were not built, and OpenMP" \
	    "programs will not link for a GPU. For that, run 'make build-deps' or set LLVM_SOURCE." >&2
else
llvm-runtimes:
	$(error LLVM_SOURCE must be the top folder of LLVM $(LLVM_MAJOR)'s source, but $(LLVM_SOURCE) holds \
	    $(if $(LLVM_SOURCE_VERSION),$(LLVM_SOURCE_VERSION),no cmake/Modules/LLVMVersion.cmake))
endif
