# The simulator is loaded by programs that have no sanitizer, and its speed bounds the suite's.
SIMULATOR := $(BUILD)/tests/simulator/libcuda.so.1
SIMULATOR_OBJECTS := $(patsubst %.c,$(BUILD)/obj/simulator/%.o,$(wildcard tests/simulator/*.c) \
                         $(addprefix src/tool/base/,arena.c vec.c))

# Its entry points are declared by whoever calls them, and its arithmetic follows the rounding mode.
$(BUILD)/obj/simulator/%.o: %.c tests/simulator/rules.mk
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) -Wno-missing-prototypes -Wno-missing-field-initializers -O2 -g \
	    -frounding-math -ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden $(TRACK_HEADERS) -c $< -o $@

$(SIMULATOR): $(SIMULATOR_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-soname,$(@F),-z,defs,-z,nodelete,-Bsymbolic $^ -lelf -lxxhash -lm -o $@
	ln -sf $(@F) $(@D)/libcuda.so

.PHONY: simulator
simulator: $(SIMULATOR)
test-programs: simulator

-include $(SIMULATOR_OBJECTS:.o=.d)
