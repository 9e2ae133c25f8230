toy_switch.sv
pin_monitor.sv
toy_bench.sv
toy_top.sv
