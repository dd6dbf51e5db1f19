# make drill-metrics   /metrics of a running server, checked by promtool; part of `make drills`

PROMTOOL ?= $(BUILD)/tests/promtool

$(BUILD)/tests/promtool: | $(FIRST)
	$(call unpack,prometheus,usr/bin/promtool)

.PHONY: drills drill-metrics
drills: drill-metrics
drill-metrics: $(BUILD)/examples/echo $(filter $(BUILD)/%,$(PROMTOOL))
	@timeout 60 python3 tests/drills/metrics.py $< $(PROMTOOL)
