# fatweld's own device code, as bitcode for the device link: device.bc for each machine, from the
# files here and those in gpu/ or cpu/, and OpenMP's device runtime for the CPU device.
DEVICE_LIBRARY_FLAGS := -std=gnu17 -Isrc -O2 -fPIC -ffreestanding -fno-strict-aliasing -emit-llvm \
                        $(filter-out -Wmissing-prototypes,$(WARNINGS))
DEVICE_TARGET_x86_64 := --target=x86_64-linux-gnu
DEVICE_TARGET_aarch64 := --target=aarch64-linux-gnu
DEVICE_TARGET_nvptx64 := --target=nvptx64-nvidia-cuda -march=sm_75 --cuda-feature=+ptx63 -nogpulib
DEVICE_LIBRARIES := $(patsubst %,$(BUILD)/lib/fatweld/%/device.bc,x86_64 aarch64 nvptx64) \
                    $(patsubst %,$(BUILD)/lib/fatweld/%/openmp.bc,x86_64 aarch64)

device_sources = $(filter-out %/openmp_for_cpu.c,$(wildcard src/devicelib/*.c src/devicelib/$1/*.c))

# usage: device_library_rules MACHINE FOLDER
define device_library_rules
$(BUILD)/obj/devicelib/$1/%.bc: src/devicelib/%.c src/devicelib/rules.mk
	@mkdir -p $$(@D)
	$(LLVM_DIR)/bin/clang $$(DEVICE_TARGET_$1) $$(DEVICE_LIBRARY_FLAGS) $$(TRACK_HEADERS) -c $$< -o $$@

$(BUILD)/lib/fatweld/$1/device.bc: $(patsubst src/devicelib/%.c,$(BUILD)/obj/devicelib/$1/%.bc,$(call device_sources,$2))
	@mkdir -p $$(@D)
	$(LLVM_DIR)/bin/llvm-link $$^ -o $$@

-include $(wildcard $(BUILD)/obj/devicelib/$1/*.d $(BUILD)/obj/devicelib/$1/$2/*.d)
endef

$(eval $(call device_library_rules,x86_64,cpu))
$(eval $(call device_library_rules,aarch64,cpu))
$(eval $(call device_library_rules,nvptx64,gpu))

$(patsubst %,$(BUILD)/lib/fatweld/%/openmp.bc,x86_64 aarch64): $(BUILD)/lib/fatweld/%/openmp.bc: \
        $(BUILD)/obj/devicelib/%/openmp_for_cpu.bc
	install -D -m 644 $< $@
