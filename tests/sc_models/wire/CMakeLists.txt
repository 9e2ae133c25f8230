weir_test(quantity SOURCES quantity_test.cpp LIBRARIES weir::wire)
weir_test(text SOURCES text_test.cpp LIBRARIES weir::wire weir_scratch_folder)
weir_test(wire SOURCES flow_control_test.cpp packet_test.cpp vxlan_test.cpp
          LIBRARIES weir::wire)
