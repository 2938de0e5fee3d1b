# `make` only builds. `make demo`, `make test` and `make lint` first install what they lack.
VERSION := 0.3.0
BUILD ?= build
LLVM_DIR ?= /usr/lib/llvm-22
CFLAGS ?= -O2 -g
# For instance address,undefined. The runtime is never instrumented: users' programs link it.
SANITIZE ?=

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
            -Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
# Only the worker uses LLVM's headers, so that all else builds without them.
LLVM_MAJOR := $(or $(shell awk '/define LLVM_VERSION_MAJOR/ { print $$3 }' \
                       $(LLVM_DIR)/include/llvm/Config/llvm-config.h 2>/dev/null),22)
SOURCE_FLAGS := -std=gnu17 -D_GNU_SOURCE -Isrc -Isrc/tool -Iinclude -isystem $(LLVM_DIR)/include \
                -DFATWELD_VERSION='"$(VERSION)"' -DLLVM_BIN_DIR='"$(LLVM_DIR)/bin"' \
                -DWORKER_LLVM_MAJOR=$(LLVM_MAJOR)
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
AS_LIBRARY := -fPIC -fno-semantic-interposition
# The rule names its target through the variable, so BUILD may be spelled either way next time.
TRACK_HEADERS = -MMD -MP -MT '$$(BUILD)$(patsubst $(BUILD)%,%,$@)'
LIBS := -Wl,--as-needed -lelf -lzstd -llz4 -lz -lxxhash -lZydis -ljansson -lzip -lcrypto -liberty

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$1)))
LIBRARY_OBJECTS := $(call objects,$(addprefix src/tool/,base format elf container container/formats tree \
                                                 typeinfo device weld devlink compile link \
                                                 retrofit package check inspect api))
CLI_OBJECTS := $(call objects,src/tool/cli)
LINKER_OBJECTS := $(call objects,src/tool/cli/ld) \
                  $(addprefix $(BUILD)/obj/src/tool/cli/,arguments.o print.o signals.o)
WORKER_OBJECTS := $(call objects,$(addprefix src/worker/,core cuda fortran))
FUZZ_OBJECTS := $(call objects,tests/fuzz)
UNIT_TEST_OBJECTS := $(call objects,tests/unit)

LIBRARY := $(BUILD)/obj/libfatweld.a
LINKER_SCRIPTS := $(addprefix $(BUILD)/share/fatweld/,$(wildcard ldscripts/*.ld))
LINKER_NAMES := $(addprefix $(BUILD)/libexec/fatweld/ld/,ld ld.bfd ld.gold ld.lld ld.mold ld.fatweld)

.PHONY: all build-deps deps demo test test-full test-programs bench fuzz lint format gpu-bundle clean
.DELETE_ON_ERROR:

all: $(BUILD)/bin/fatweld $(BUILD)/bin/fatweld-flang $(LINKER_NAMES) $(BUILD)/lib/libfatweld.so \
     runtime $(LINKER_SCRIPTS)

$(BUILD)/obj/%.o: %.c GNUmakefile
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(INSTRUMENT) $(AS_LIBRARY) $(TRACK_HEADERS) -c $< -o $@

$(BUILD)/obj/src/tool/compile/snippets.o: src/tool/compile/snippets.mlir

include src/runtime/rules.mk
ifneq ($(wildcard $(LLVM_DIR)/include/llvm-c),)
include src/devicelib/rules.mk src/devicelib/llvm_runtimes.mk src/worker/rules.mk
all: $(DEVICE_LIBRARIES)
else
all:
	@echo "LLVM 22 is not in $(LLVM_DIR), so the worker was not built, and nothing that reads bitcode" \
	    "will work. For that, run 'make build-deps' or set LLVM_DIR." >&2
endif

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/lib/libfatweld.so.0: $(LIBRARY_OBJECTS) src/tool/api/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(INSTRUMENT) $(LDFLAGS) -Wl,-soname,$(@F),--version-script=src/tool/api/exports.map \
	    $(LIBRARY_OBJECTS) $(LIBS) -o $@

$(BUILD)/lib/libfatweld.so: $(BUILD)/lib/libfatweld.so.0
	ln -sf $(<F) $@

# With the library inside them: one starts for every compilation or link, and should start quickly.
$(BUILD)/bin/fatweld: $(CLI_OBJECTS) $(LIBRARY)
$(BUILD)/bin/ld.fatweld: $(LINKER_OBJECTS) $(LIBRARY)
$(BUILD)/bin/fatweld $(BUILD)/bin/ld.fatweld:
	@mkdir -p $(@D)
	$(CC) $(INSTRUMENT) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/bin/fatweld-flang: | $(BUILD)/bin/fatweld
	ln -sf fatweld $@

$(LINKER_NAMES): $(BUILD)/bin/ld.fatweld
	@mkdir -p $(@D)
	ln -sfr $< $@

$(BUILD)/share/fatweld/%: %
	install -D -m 644 $< $@

$(BUILD)/tests/unit: $(UNIT_TEST_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(INSTRUMENT) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/replay: $(FUZZ_OBJECTS) $(LIBRARY)
$(BUILD)/tests/fuzzer: $(filter-out %/replay.o,$(FUZZ_OBJECTS)) $(LIBRARY)
$(BUILD)/tests/replay $(BUILD)/tests/fuzzer:
	@mkdir -p $(@D)
	$(CC) $(INSTRUMENT) $(LDFLAGS) $^ $(LIBS) -o $@

test-programs: all $(BUILD)/tests/unit $(BUILD)/tests/replay

export BUILD LLVM_DIR
BUILD_QUIETLY = $(MAKE) --no-print-directory -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))

build-deps:
	@tools/install-deps build

deps:
	@tools/install-deps test

demo: build-deps
	@+$(BUILD_QUIETLY) all simulator
	@tools/demo

# TESTS names some of the files in tests/, such as TESTS=openmp.
test: deps
	@+$(BUILD_QUIETLY) test-programs
	@tests/run $(TESTS)

# With the cases that take too long for CI.
test-full: export FULL := 1
test-full: test

# BENCH names some of the files in tools/bench, such as BENCH=package.
bench: deps
	@+$(BUILD_QUIETLY) all
	@tools/bench/run $(BENCH)

# FUZZ names some of the targets, and FUZZ_SECONDS says how long each runs.
FUZZ_SECONDS ?= 600
fuzz: deps
	@+$(BUILD_QUIETLY) all
	@+$(BUILD_QUIETLY) BUILD=$(BUILD)/fuzz CC=$(LLVM_DIR)/bin/clang SANITIZE=fuzzer,address,undefined \
	    $(BUILD)/fuzz/tests/fuzzer runtime
	@tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ)

gpu-bundle: deps
	@+$(BUILD_QUIETLY) all
	@tests/gpu/make-bundle $(BUILD)/gpu-bundle.tar.xz

include tests/simulator/rules.mk
include packaging/rules.mk

lint format:
	@tools/install-deps lint
	@tools/lint $(if $(filter format,$@),--fix) -- $(SOURCE_FLAGS)

clean:
	$(RM) -r $(BUILD)

-include $(patsubst %.o,%.d,$(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(LINKER_OBJECTS) \
                             $(WORKER_OBJECTS) $(UNIT_TEST_OBJECTS) $(FUZZ_OBJECTS))
