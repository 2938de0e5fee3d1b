# The device library is bitcode, which the launcher links into each unit that needs it.
DEVICE_LIBRARIES := $(patsubst %,$(BUILD)/lib/fatweld/%/device.bc,x86_64 aarch64 nvptx64)
DEVICE_LIBRARY_FLAGS := -std=gnu17 -Isrc -O2 -fPIC -ffreestanding -fno-strict-aliasing -emit-llvm \
                        $(filter-out -Wmissing-prototypes,$(WARNINGS))

$(BUILD)/lib/fatweld/%/device.bc: src/devicelib/openmp_cpu.c src/devicelib/rules.mk
	@mkdir -p $(@D)
	$(LLVM_DIR)/bin/clang --target=$*-linux-gnu $(DEVICE_LIBRARY_FLAGS) -c $< -o $@

$(BUILD)/lib/fatweld/nvptx64/device.bc: src/devicelib/fortran_gpu.c src/abi/fortran.h \
                                        src/abi/descriptor_layout.h src/devicelib/rules.mk
	@mkdir -p $(@D)
	$(LLVM_DIR)/bin/clang --target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx63 -nogpulib \
	    $(DEVICE_LIBRARY_FLAGS) -c $< -o $@
