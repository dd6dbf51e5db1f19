# The Netty peers. NETTY_JARS=DIR takes the netty-*.jar files there in place of Debian's.

DEPS_PERF += default-jdk-headless libnetty-java libnetty-tcnative-java libnetty-tcnative-jni

NETTY := $(BUILD)/perf/netty
NETTY_PROGRAMS := $(patsubst %,$(BUILD)/perf/%-netty,server micro exit)
PERF_PROGRAMS += $(NETTY_PROGRAMS)

DEBIAN_NETTY := $(patsubst %,/usr/share/java/netty-%.jar,common buffer resolver transport codec \
	handler transport-native-epoll transport-native-unix-common tcnative)
NETTY_FILES := $(if $(NETTY_JARS),$(abspath $(wildcard $(NETTY_JARS)/netty-*.jar)),$(DEBIAN_NETTY))
NETTY_PATH := $(subst $() ,:,$(strip $(NETTY_FILES)))
NETTY_SOURCES := $(filter-out $(if $(findstring classes-io_uring,$(NETTY_FILES)),,%/Uring.java),\
	$(wildcard perf/netty/*.java))

# The opened packages let Netty use its faster selector and direct buffers. A small young
# generation stays in cache, and the warm-up touches all of it; NETTY_HEAP overrides that.
NETTY_JAVA := java -XX:+UseParallelGC -Xmx2g $${NETTY_HEAP:--Xms128m -Xmn32m} -XX:-UsePerfData \
	$(patsubst %,--add-opens=java.base/%=ALL-UNNAMED,java.nio sun.nio.ch jdk.internal.misc) \
	-Dio.netty.tryReflectionSetAccessible=true -Dio.netty.leakDetection.level=disabled \
	-Dio.netty.buffer.checkAccessible=false -Dio.netty.buffer.checkBounds=false \
	-Dio.netty.allocator.type=pooled

$(NETTY)/path: FORCE | $(FIRST)
	@[ -n '$(NETTY_PATH)' ] || { echo 'NETTY_JARS: no netty-*.jar in $(NETTY_JARS)' >&2; exit 1; }
	$(call record,$(NETTY_PATH))

$(NETTY)/classes/Server.class: $(NETTY_SOURCES) $(NETTY)/path
	$(call say,JAVAC)
	$(Q)rm -rf $(@D) && javac -proc:none -d $(@D) -cp '$(NETTY_PATH)' $(NETTY_SOURCES)

NETTY_MAIN_server := Server
NETTY_MAIN_micro := Micro
NETTY_MAIN_exit := Exit

$(NETTY_PROGRAMS): $(BUILD)/perf/%-netty: $(NETTY)/classes/Server.class perf/netty/netty.mk
	$(call say,GEN)
	$(Q)printf '%s\n' '#!/bin/sh' \
		'exec $(NETTY_JAVA) -cp "$(abspath $(<D)):$(NETTY_PATH)" $(NETTY_MAIN_$*) "$$@"' >$@
	$(Q)chmod +x $@
