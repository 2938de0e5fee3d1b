# The runtime is built for this machine, and for the other one if its cross compiler is installed.
# It goes into any program, so it takes none of the builder's flags and no debug paths.
RUNTIME_FLAGS := -O2 -fPIC -fvisibility=hidden -fno-stack-protector -fno-plt -U_FORTIFY_SOURCE \
                 -fno-strict-aliasing
RUNTIME_FLAGS_x86_64 := -fcf-protection
RUNTIME_FLAGS_aarch64 := -mbranch-protection=standard -mno-outline-atomics

OWN_MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
runtime_cc = $(if $(filter $(OWN_MACHINE),$1),$(CC),$(shell command -v $1-linux-gnu-gcc))
RUNTIME_MACHINES := $(foreach machine,x86_64 aarch64,$(if $(call runtime_cc,$(machine)),$(machine)))

# Links get runtime.o, and the other objects only where they need them. injected.so is for retrofits.
RUNTIME_NAMES := runtime.o launch.o adopt.o maps.o kernels.o services.o injected.so
runtime_objects = $(patsubst src/runtime/%.c,%.o,$(wildcard src/runtime/$1*.c))
RUNTIME_CORE := $(filter-out launch.o adopt.o injected.o,$(call runtime_objects))

define runtime_rules
$(BUILD)/obj/$1/%.o: src/runtime/%.c src/runtime/rules.mk
	@mkdir -p $$(@D)
	$2 $$(SOURCE_FLAGS) $$(WARNINGS) $$(RUNTIME_FLAGS) $$(RUNTIME_FLAGS_$1) $$(TRACK_HEADERS) -c $$< -o $$@

$(BUILD)/lib/fatweld/$1/runtime.o: $(addprefix $(BUILD)/obj/$1/,$(RUNTIME_CORE))
$(BUILD)/lib/fatweld/$1/launch.o: $(BUILD)/obj/$1/launch.o
$(BUILD)/lib/fatweld/$1/adopt.o: $(BUILD)/obj/$1/adopt.o
$(BUILD)/lib/fatweld/$1/maps.o: $(addprefix $(BUILD)/obj/$1/,$(call runtime_objects,maps/))
$(BUILD)/lib/fatweld/$1/kernels.o: $(addprefix $(BUILD)/obj/$1/,$(call runtime_objects,kernels/))
$(BUILD)/lib/fatweld/$1/services.o: $(addprefix $(BUILD)/obj/$1/,$(call runtime_objects,services/))
$(addprefix $(BUILD)/lib/fatweld/$1/,runtime.o launch.o adopt.o maps.o kernels.o services.o):
	@mkdir -p $$(@D)
	$2 -nostdlib -r $$^ -o $$@

$(BUILD)/lib/fatweld/$1/injected.so: src/runtime/injected.ld $(BUILD)/obj/$1/injected.o \
        $(addprefix $(BUILD)/lib/fatweld/$1/,runtime.o adopt.o maps.o)
	$2 -nostdlib -shared -fuse-ld=bfd -Wl,--build-id=none,-z,norelro -T $$^ -o $$@

runtime: $(addprefix $(BUILD)/lib/fatweld/$1/,$(RUNTIME_NAMES))
-include $(wildcard $(BUILD)/obj/$1/*.d $(BUILD)/obj/$1/*/*.d)
endef

.PHONY: runtime
$(foreach machine,$(RUNTIME_MACHINES), \
    $(eval $(call runtime_rules,$(machine),$(call runtime_cc,$(machine)))))
