# install, uninstall and deb.

# Quoted, a "~" that the shell has left in PREFIX=~/DIR would name a new directory.
ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
DOC_DIRECTORY := share/doc/pg-lockscope
WORKLOAD_DIRECTORY := share/pg_lockscope/workloads

# MODE:SOURCE:PLACE
INSTALLED_FILES := 644:$(LIBRARY):lib/libpg_lockscope.so 755:$(TRACER):lib/pg_lockscope-tracer \
	755:$(TOOL):bin/pg_lockscope 644:$(MANUAL):share/man/man1/pg_lockscope.1 \
	644:packaging/completion.bash:share/bash-completion/completions/pg_lockscope
DOCUMENTS := README.md CHANGELOG.md LICENSE third_party/NOTICES.md \
	$(wildcard docs/* third_party/*/LICENSE examples/README.md examples/*/README.md)
WORKLOAD_FILES := $(patsubst examples/workloads/%,%,$(wildcard examples/workloads/*/*))

field = $(word $(1),$(subst :, ,$(2)))

# A running server has the old library mapped, and the programs that it starts preload whatever has
# that name. So a file is never written in place, and gets its name only when it is whole.
define install_file
install -D -m $(call field,1,$(1)) $(call field,2,$(1)) "$(ROOT)/$(call field,3,$(1)).new"
mv -f "$(ROOT)/$(call field,3,$(1)).new" "$(ROOT)/$(call field,3,$(1))"

endef

# $(call install_tree,FROM,FILES,PLACE): what an older version had there goes.
define install_tree
rm -rf "$(ROOT)/$(3)"
install -d "$(ROOT)/$(3)"
@tar -c -C $(1) $(2) | tar -x --no-same-owner -C "$(ROOT)/$(3)"
chmod -R u=rwX,go=rX "$(ROOT)/$(3)"
endef

.PHONY: install uninstall deb
install: all
	$(foreach file,$(INSTALLED_FILES),$(call install_file,$(file)))
	$(call install_tree,examples/workloads,$(WORKLOAD_FILES),$(WORKLOAD_DIRECTORY))
	$(call install_tree,.,$(DOCUMENTS),$(DOC_DIRECTORY))

uninstall:
	rm -f $(foreach file,$(INSTALLED_FILES),"$(ROOT)/$(call field,3,$(file))")
	rm -rf "$(ROOT)/$(WORKLOAD_DIRECTORY)" "$(ROOT)/$(DOC_DIRECTORY)"
	rmdir "$(ROOT)/$(dir $(WORKLOAD_DIRECTORY))" 2>/dev/null || true

DEB_VERSION ?= $(VERSION)
DEB_DIRECTORY ?= $(BUILD)
deb:
	@scripts/setup.sh build deb
	@$(MAKE) -s $(SUBMAKE_FLAGS) all
	@BUILD=$(BUILD) packaging/deb.sh '$(DEB_VERSION)' '$(DEB_DIRECTORY)'
