# libFuzzer targets, with a sanitized build of the product's files that each needs.

FUZZ := $(BUILD)/fuzz
FUZZ_CFLAGS ?= -O1 -gline-tables-only
# An empty GArray has no data, and the end of its elements is NULL plus 0.
FUZZ_FLAGS = $(FUZZ_CFLAGS) -fsanitize=address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all
FUZZ_CPUS := aarch64 ppc64le $(filter x86_64,$(ARCH))
FUZZ_TARGETS := $(addprefix $(FUZZ)/,scrub report salvage segment $(FUZZ_CPUS:%=patch_%))
fuzz_objects = $(patsubst %.c,$(FUZZ)/obj/%.o,$(wildcard $(1)))
FUZZ_COMPILE = clang $(TOOL_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link $(FUZZ_OWN) \
	-MMD -MP -c $< -o $@

$(FUZZ)/obj/%.o: %.c tests/fuzz/fuzz.mk
	@mkdir -p $(@D)
	$(FUZZ_COMPILE)

$(FUZZ_CPUS:%=$(FUZZ)/obj/patch_%.o): $(FUZZ)/obj/patch_%.o: tests/fuzz/patch.c tests/fuzz/fuzz.mk
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -DFUZZ_$*

# The rest comes from the plain build.
$(FUZZ_TARGETS): $(FUZZ)/obj/tests/fuzz/fuzz.o $(CORE)
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(CORE) $(FUZZ_WRAPPED:%=-Wl,--wrap=%) \
		$(call package_libs,$(TOOL_PACKAGES)) -o $@

FUZZ_PROFILES := $(call fuzz_objects,common/text.c common/units.c analyzer/model/*.c analyzer/model/*/*.c \
	analyzer/symbols/intern.c common/output/*.c)
$(FUZZ)/scrub: $(call fuzz_objects,tests/fuzz/scrub.c common/scrub.c)
$(FUZZ)/salvage: $(call fuzz_objects,tests/fuzz/salvage.c analyzer/read/babeltrace/workarounds.c analyzer/read/locate.c analyzer/model/target.c)
$(FUZZ)/report: $(FUZZ_PROFILES) $(call fuzz_objects,tests/fuzz/report.c \
	$(filter-out analyzer/symbols/% $(addprefix analyzer/read/,babeltrace/% locate.c stream.c trace.c),$(call sources_in,analyzer))) \
	$(filter-out %/main.o,$(CLI_OBJECTS))
$(FUZZ)/obj/analyzer/formats/pprof.o: $(BUILD)/obj/analyzer/formats/pprof.pb-c.h

FUZZ_LIBRARY := $(call fuzz_objects,tests/fuzz/segment_server.c \
	$(addprefix preload/,process.c hooks/statement.c) \
	$(addprefix preload/waits/,hold_time.c names.c ring_writer.c wait.c))
# The analyzer has a function of this name too.
$(FUZZ_LIBRARY): FUZZ_OWN := -Dname_intern=library_name_intern
$(FUZZ)/segment: FUZZ_WRAPPED := clock_gettime g_usleep getpid live_open server_find
$(FUZZ)/segment: $(FUZZ_LIBRARY) $(FUZZ_PROFILES) $(call objects,cli/cli.c) \
	$(call fuzz_objects,tests/fuzz/segment.c common/scrub.c cli/status.c $(filter-out %/screen.c,$(wildcard cli/top/*.c)) \
		analyzer/findings/alerts.c analyzer/read/events.c tracer/snapshot/*.c $(addprefix tracer/server/,control.c live.c) \
		$(addprefix tracer/lttng/,drain.c unfinished.c section.c))

$(foreach cpu,$(FUZZ_CPUS),$(eval $(FUZZ)/patch_$(cpu): $(FUZZ)/obj/patch_$(cpu).o \
	$(call fuzz_objects,arch/$(cpu)/patch.c $(if $(filter x86_64,$(cpu)),,arch/words.c))))
# The headers of other CPUs lack these.
$(FUZZ)/obj/arch/aarch64/patch.o: FUZZ_OWN := $(if $(filter aarch64,$(ARCH)),,-DHWCAP2_BTI=0x20000 -DPROT_BTI=0x10)

.PHONY: fuzz fuzz-build
fuzz-build: $(FUZZ_TARGETS)

FUZZ_SECONDS ?= 300
fuzz:
	@scripts/setup.sh build fuzz
	@$(MAKE) -s $(SUBMAKE_FLAGS) fuzz-build
	@for target in $(if $(TARGETS),$(TARGETS:%=$(FUZZ)/%),$(FUZZ_TARGETS)); do \
		tests/fuzz/run.sh $$target $$target.work -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

-include $(shell find $(FUZZ)/obj -name '*.d' 2>/dev/null)
