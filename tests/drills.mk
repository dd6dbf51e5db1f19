# make deps-drills drills   what needs root, a daemon's binary or minutes; each drill is a target too

DEPS_DRILLS += iproute2 nftables util-linux systemd git python3-redis node-redis nodejs

DRILLS := $(addprefix drill-,activation haproxy kv metrics namespace packages unit)
PROMTOOL ?= $(BUILD)/tests/promtool

.PHONY: deps-drills drills $(DRILLS)

deps-drills: deps | $(filter deps-perf deps-lint,$(MAKECMDGOALS))
	$(call install_packages,$(DEPS_DRILLS) $(HAPROXY_LIBRARIES))

drills: $(DRILLS)

# The drill gets a network of its own, so it can use fixed ports and cannot reach another host.
isolated = @[ "$$(id -u)" = 0 ] || { echo '$@ needs root, to make a network namespace' >&2; exit 1; }; \
	timeout 300 unshare --net sh -c 'ip link set lo up && exec "$$@"' - python3 -B

drill-activation: $(BUILD)/examples/echo
	@timeout 60 python3 -B tests/drills/activation.py $<

drill-haproxy: $(BUILD)/examples/echo $(HAPROXY)
	$(isolated) tests/drills/haproxy.py $^

# Debian's own interpreter, since that is the one that sees python3-redis.
drill-kv: $(BUILD)/examples/kv
	@timeout 60 /usr/bin/python3 -B tests/drills/kv.py $<

$(BUILD)/tests/promtool: | $(FIRST)
	$(call unpack,prometheus,usr/bin/promtool)

drill-metrics: $(BUILD)/examples/echo $(filter $(BUILD)/%,$(PROMTOOL))
	@timeout 60 python3 -B tests/drills/metrics.py $< $(PROMTOOL)

drill-namespace: $(BUILD)/examples/echo
	$(isolated) tests/drills/namespace.py $<

drill-packages: $(BUILD)/tests/install_test $(TARBALL)
	@timeout 900 sh tests/drills/packages.sh $^

drill-unit: $(BUILD)/examples/echo
	$(isolated) tests/drills/unit.py $<
