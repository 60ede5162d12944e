# `make` builds and installs nothing; `make demo` and `make test` set the machine up first.

VERSION := 0.3.0
PREFIX ?= /usr/local
BUILD ?= build

# `make CROSS=aarch64-linux-gnu-` builds the library alone, into build/aarch64-linux-gnu/.
ifdef CROSS
override CC := $(CROSS)gcc
override BUILD := $(BUILD)/$(CROSS:%-=%)
endif

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
ARCH := $(MACHINE:powerpc64le=ppc64le)
INJECT_SOURCE := arch/$(ARCH)/inject.c
ARCH_SOURCES := $(filter-out $(INJECT_SOURCE),$(wildcard arch/$(ARCH)/*.c)) \
	$(if $(filter x86_64,$(ARCH)),,arch/words.c)
# Without signed return addresses, which older libunwinds cannot follow.
ARCH_FLAGS_aarch64 := -moutline-atomics -mbranch-protection=bti
CFLAGS ?= -O2 -g
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -Iarch/$(ARCH) -Wall -Wextra $(if $(WERROR),-Werror) \
	-DLOCKSCOPE_VERSION='"$(VERSION)"'

TOOL_PACKAGES := glib-2.0 jansson libdw babeltrace2 libpq ncursesw libelf libprotobuf-c zlib
TRACER_PACKAGES := glib-2.0 jansson libdw lttng-ust lttng-ctl
package_flags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(1)))
package_libs = $(shell pkg-config --libs $(1)) -lm
TOOL_FLAGS = $(BASE_FLAGS) -isystem $(BUILD)/obj $(call package_flags,$(TOOL_PACKAGES))
LIBRARY_FLAGS = $(BASE_FLAGS) -fPIC -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables \
	$(ARCH_FLAGS_$(ARCH))

sources_in = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
LIBRARY_OBJECTS := $(call objects,$(call sources_in,preload) $(ARCH_SOURCES))
LIBRARY_SCRUB := $(BUILD)/obj/preload/scrub.o
CORE_OBJECTS := $(call objects,$(filter-out tracer/lttng/%,$(call sources_in,common tracer analyzer)) \
	cli/*/*.c $(INJECT_SOURCE))
CORE_OBJECTS += $(BUILD)/obj/analyzer/formats/pprof.pb-c.o
CLI_OBJECTS := $(call objects,cli/*.c)
TRACER_OBJECTS := $(call objects,tracer/lttng/*.c)

LIBRARY := $(BUILD)/libpg_lockscope.so
TOOL := $(BUILD)/pg_lockscope
TRACER := $(BUILD)/pg_lockscope-tracer
MANUAL := $(BUILD)/pg_lockscope.1
CORE := $(BUILD)/obj/core.a

.PHONY: all clean
all: $(LIBRARY) $(if $(CROSS),,$(TOOL) $(TRACER) $(BUILD)/workloads $(MANUAL))

# Inlining across files shortens a wait by its calls, and by the frames that it must unwind.
$(call objects,$(call sources_in,preload)) $(LIBRARY_SCRUB) $(LIBRARY): private WHOLE_PROGRAM := -flto=auto

$(LIBRARY_OBJECTS): $(BUILD)/obj/%.o: %.c Makefile
$(LIBRARY_SCRUB): common/scrub.c Makefile
$(LIBRARY_OBJECTS) $(LIBRARY_SCRUB):
	@mkdir -p $(@D)
	$(CC) $(LIBRARY_FLAGS) $(WHOLE_PROGRAM) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $(filter %.c,$^) -o $@

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# The compiler does not report the files that these embed.
PAGE_SOURCES = $(shell grep -l PAGE_EMBED $(call sources_in,analyzer cli))
$(call objects,$(PAGE_SOURCES)): $(wildcard analyzer/formats/page/* third_party/*/*)

$(BUILD)/obj/%.pb-c.c $(BUILD)/obj/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/obj $<

$(BUILD)/obj/analyzer/formats/pprof.pb-c.o: $(BUILD)/obj/analyzer/formats/pprof.pb-c.c
	$(CC) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/obj/analyzer/formats/pprof.o lint-tidy/analyzer/formats/pprof.c: $(BUILD)/obj/analyzer/formats/pprof.pb-c.h

# Bound at load, so that no hook ever enters the dynamic linker.
$(LIBRARY): $(LIBRARY_OBJECTS) $(LIBRARY_SCRUB)
	$(CC) -shared $(WHOLE_PROGRAM) $(ARCH_FLAGS_$(ARCH)) $(CFLAGS) $(LDFLAGS) -Wl,-z,now,-z,defs,-z,nodelete $^ -o $@

$(CORE): $(CORE_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(TOOL): $(CLI_OBJECTS) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(call package_libs,$(TOOL_PACKAGES)) -o $@

# A program of its own, so that nothing else needs LTTng. The server's user runs it.
$(TRACER): $(TRACER_OBJECTS) $(CORE)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(call package_libs,$(TRACER_PACKAGES)) -o $@
	chmod a+rx $@

# `demo` looks for them beside the program.
$(BUILD)/workloads:
	@mkdir -p $(@D)
	ln -sfnr examples/workloads $@

$(MANUAL): $(TOOL) packaging/manual.sh packaging/manual.1.in | $(BUILD)/workloads
	packaging/manual.sh $(TOOL) >$@.new && mv $@.new $@

clean:
	rm -rf $(BUILD)

include packaging/install.mk
-include tests/tests.mk tests/bench/bench.mk tests/fuzz/fuzz.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
