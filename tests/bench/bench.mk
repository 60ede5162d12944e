# `make bench` runs every benchmark; `make bench BENCH=cost` runs one.

BENCH ?= cost connections attach memory recording report strategies resolution

$(eval $(call extension,bench,tests/bench/bench.c))
$(eval $(call extension,no_sleep,tests/bench/no_sleep.c))
BENCH_EXTENSIONS := bench no_sleep lock_probe

.PHONY: bench bench-build
bench:
	@scripts/setup.sh build demo bench
	@$(MAKE) -s $(SUBMAKE_FLAGS) bench-build
	@for name in $(BENCH); do BUILD=$(BUILD) tests/bench/$$name.sh || exit; done

bench-build: all $(BUILD)/tests/slice_recording $(BUILD)/tests/synthetic_trace
	@$(MAKE) $(BENCH_EXTENSIONS:%=$(BUILD)/extensions/$(call servers,default_version)/%.so)
