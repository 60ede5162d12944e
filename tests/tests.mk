# test, demo and lint. Each sets the machine up and then calls make again, because the first call
# may have found no compiler.

export PG_VERSIONS PG_LOCKSCOPE_SERVERS REQUIRE_ALL_VERSIONS
# $(call servers,COMMAND) runs a command of scripts/servers.sh.
servers = $(shell PG_VERSIONS='$(PG_VERSIONS)' PG_LOCKSCOPE_SERVERS='$(PG_LOCKSCOPE_SERVERS)' \
	bash -c 'source scripts/servers.sh && $(1)')
SERVERS = $(call servers,echo $$SERVERS)
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# $(eval $(call extension,NAME,SOURCES[,LIBRARIES])) adds the rule for
# $(BUILD)/extensions/VERSION/NAME.so. It has no frame pointers, and every call keeps its frame.
extension_flags = -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror) -I. \
	-isystem $(SERVERS)/$(1)$(if $(CROSS),-$(call servers,default_version))/include/server -idirafter tests/extension/compat -fPIC -fwrapv \
	-fno-strict-aliasing -fomit-frame-pointer -fno-optimize-sibling-calls
define extension
EXTENSION_SOURCES += $(filter-out %.h,$(2))
$(BUILD)/extensions/%/$(1).so: $(2) tests/tests.mk
	@mkdir -p $$(@D)
	$$(CC) $$(call extension_flags,$$*) -O2 -g -shared $(filter-out %.h,$(2)) $(3) -o $$@
endef

$(eval $(call extension,lock_probe,$(wildcard tests/extension/probe*.[ch])))
$(eval $(call extension,throw,tests/extension/throw.cc,-lstdc++))
$(eval $(call extension,short_sleeps,tests/extension/short_sleeps.c))
$(eval $(call extension,unruly,tests/extension/unruly.c))
$(eval $(call extension,old_kernel,tests/extension/old_kernel.c))
$(eval $(call extension,crash,tests/extension/crash.c))
TEST_EXTENSIONS := lock_probe throw short_sleeps unruly old_kernel crash bench no_sleep

# To link more into a test, name the objects: $(BUILD)/tests/test_X: $(BUILD)/obj/preload/X.o
UNIT_SOURCES := $(filter-out $(if $(filter x86_64,$(ARCH)),,%_x86_64.c),$(wildcard tests/unit/test_*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(UNIT_SOURCES))
$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(CORE) \
		$(call package_libs,$(TOOL_PACKAGES) cmocka) $(LDLIBS) -o $@

TEST_PROGRAMS := $(patsubst tests/programs/%.c,$(BUILD)/tests/%,$(wildcard tests/programs/*.c))
$(TEST_PROGRAMS): $(BUILD)/tests/%: $(BUILD)/obj/tests/programs/%.o $(CORE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(CORE) \
		$(call package_libs,glib-2.0 lttng-ust) $(LDLIBS) -o $@

# A plain `make test` is quick: it uses one server, and leaves out the tests that are tagged "slow".
# ALL=1 runs everything, and TESTS or FILTER everything that they name.
QUICK := $(if $(filter-out 0,$(ALL))$(TESTS)$(FILTER),,$(filter test,$(MAKECMDGOALS)))
TESTS ?= $(UNIT_SOURCES) $(wildcard tests/*/*.bats)
TEST_FILES = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(TESTS))

# These three have only slow tests, and each takes long to set up.
SLOW_TESTS = $(if $(QUICK),,$(TESTS))
TESTS_FUZZ = $(filter tests/fuzz/fuzz.bats,$(SLOW_TESTS))
TESTS_SUITES = $(filter tests/library/suites.bats,$(SLOW_TESTS))
TESTS_OTHER_CPUS = $(and $(filter tests/cpus/%,$(SLOW_TESTS)),$(call servers,other_cpus))

.PHONY: test test-build cross-test-build demo demo-run lint lint-format lint-shell lint-page lint-tidy
test:
	@scripts/setup.sh build test $(if $(QUICK),,test-all) $(if $(TESTS_FUZZ),fuzz) $(if $(TESTS_OTHER_CPUS),cpus)
	@$(if $(TESTS_OTHER_CPUS),scripts/emulation.sh)
	@$(if $(TESTS_SUITES),scripts/suites.sh)
	@$(MAKE) -s $(SUBMAKE_FLAGS) test-build QUICK=$(QUICK)
	@BUILD=$(BUILD) tests/run.sh $(if $(QUICK),--quick) $(TEST_FILES)

test-build: all $(TEST_PROGRAMS) $(filter $(UNIT_TESTS),$(TEST_FILES)) $(if $(TESTS_FUZZ),fuzz-build)
	@$(MAKE) $(foreach version,$(call servers,$(if $(QUICK),quick_versions,testable_versions)), \
		$(TEST_EXTENSIONS:%=$(BUILD)/extensions/$(version)/%.so))
	@for triplet in $(if $(TESTS_OTHER_CPUS),$(call servers,testable_cpus)); do \
		$(MAKE) CROSS=$$triplet- cross-test-build || exit; \
		install -D -t $(BUILD)/extensions/$$triplet \
			$(addprefix $(BUILD)/$$triplet/,relocate *.so extensions/*/*); \
	done

cross-test-build: $(LIBRARY) $(BUILD)/relocate $(BUILD)/extensions/$(CROSS:%-=%)/lock_probe.so
$(BUILD)/relocate: tests/cpus/relocate.c tests/cpus/examples_$(ARCH).c $(call objects,$(ARCH_SOURCES))
	$(CC) $(BASE_FLAGS) $(CFLAGS) -static $^ -o $@

# Outside CI: the tests that it runs smaller, at their full size.
.PHONY: test-long
test-long:
	@$(MAKE) --no-print-directory test LONG=1 TESTS="$(shell grep -lw LONG tests/*/*.bats)"

# Outside CI: it compiles PostgreSQL three times.
.PHONY: test-builds
test-builds:
	@scripts/setup.sh build test test-all builds
	@scripts/suites.sh
	@$(MAKE) -s $(SUBMAKE_FLAGS) test-build TESTS=
	@BUILD=$(BUILD) tests/builds.sh $(BUILDS)

# Outside CI: it boots four emulated machines.
.PHONY: test-system
test-system:
	@scripts/setup.sh build cpus system
	@$(MAKE) -s $(SUBMAKE_FLAGS) all
	@BUILD=$(BUILD) tests/cpus/system.sh $(MODELS)

# Outside CI: it installs two systems.
.PHONY: test-fresh
test-fresh:
	@scripts/setup.sh fresh
	@tests/fresh/run.sh

$(BUILD)/injection: tests/cpus/injection.c $(call objects,$(INJECT_SOURCE))
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $^ -lm -o $@

demo:
	@scripts/setup.sh build demo
	@$(MAKE) -s $(SUBMAKE_FLAGS) demo-run

demo-run: all
	@$(TOOL) demo --bindir '$(SERVERS)/$(call servers,default_version)/bin' $(WORKLOAD)

source_files = $(shell find $(filter-out build/ $(BUILD)/,$(wildcard */)) -type f \( $(1) \))
C_FILES = $(call source_files,-name '*.[ch]' -o -name '*.cc')
SHELL_FILES = .ci/run $(call source_files,-name '*.sh' -o -name '*.bash' -o -name '*.bats')
TIDY_FILES = $(filter-out %.h,$(C_FILES))
# A file for one CPU is checked as that CPU sees it.
tidy_cpu = $(firstword $(foreach cpu,aarch64 ppc64le x86_64,$(findstring $(cpu),$(1))) $(ARCH))
tidy_target = --target=$(subst ppc64le,powerpc64le,$(call tidy_cpu,$(1)))-linux-gnu
tidy_flags = $(if $(filter $(EXTENSION_SOURCES),$(1)), \
	$(call extension_flags,$(firstword $(call servers,testable_versions))), \
	$(if $(filter preload/% arch/% tests/cpus/%,$(1)),$(LIBRARY_FLAGS),$(TOOL_FLAGS)))

lint:
	@scripts/setup.sh build lint $(if $(call servers,other_cpus),cpus)
	@$(MAKE) -k $(SUBMAKE_FLAGS) lint-format lint-shell lint-page lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-page:
	@tsc --project analyzer/formats/page

lint-tidy:
	@$(MAKE) $(addprefix lint-tidy/,$(TIDY_FILES))

# Even a clean file gets a count of the warnings hidden in system headers.
lint-tidy/%:
	@output=$$(clang-tidy --quiet $* -- $(call tidy_target,$*) $(filter-out -m%,$(call tidy_flags,$*)) 2>&1) || { echo "$$output"; false; }

$(BUILD)/tests/test_patch_x86_64: $(call objects,$(ARCH_SOURCES))
$(BUILD)/tests/finding_queries: LDLIBS += $(call package_libs,jansson)
$(BUILD)/tests/filter_calls: LDLIBS += -lseccomp
