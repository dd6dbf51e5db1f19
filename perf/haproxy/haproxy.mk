# Debian's haproxy package would start a daemon, so it is unpacked and not installed. These are the
# libraries that it loads.
HAPROXY_LIBRARIES := libpcre2-8-0 libsystemd0 libopentracing-c-wrapper0 liblua5.3-0
DEPS_PERF += $(HAPROXY_LIBRARIES)

HAPROXY := $(BUILD)/perf/haproxy
PERF_PROGRAMS += $(HAPROXY) $(BUILD)/examples/proxy

$(HAPROXY): | $(FIRST)
	$(call unpack,haproxy,usr/sbin/haproxy)
