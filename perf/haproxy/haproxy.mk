# Debian's haproxy package would start a daemon, so it is unpacked and not installed. These are the
# libraries that it loads.
DEPS_PERF += libpcre2-8-0 libsystemd0 libopentracing-c-wrapper0 liblua5.3-0

HAPROXY := $(BUILD)/perf/haproxy
PERF_PROGRAMS += $(HAPROXY)

$(HAPROXY): | $(FIRST)
	$(call say,UNPACK)
	$(Q)rm -rf $@.package && mkdir $@.package && cd $@.package && \
		apt-get download -qq -o APT::Sandbox::User="$$(id -un)" haproxy && dpkg -x haproxy_*.deb .
	$(Q)cp $@.package/usr/sbin/haproxy $@ && rm -rf $@.package
