# kv's hash tables and hash, and the clients that its tests run.
DEPS_BASE += libck-dev uthash-dev libxxhash-dev redis-tools

# Every command passes through several of kv's small files.
$(BUILD)/examples/kv: CFLAGS += $(LTO)
$(BUILD)/examples/kv: LDFLAGS += $(LTO)
$(BUILD)/examples/kv: LDLIBS += $(call pkg,--libs ck)

KV_PARSER := $(call objects,$(addprefix examples/kv/,request.c words.c bytes.c))
$(KV_PARSER): CFLAGS += $(LTO)
$(BUILD)/tests/kv_request_test: LDFLAGS += $(LTO)
$(BUILD)/tests/kv_request_test: $(KV_PARSER)

.PHONY: demo
demo: $(BUILD)/examples/kv
	@python3 examples/demo/demo.py $<
