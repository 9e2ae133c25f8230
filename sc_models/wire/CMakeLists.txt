weir_library(wire
  SOURCES address.cpp class_map.cpp crc.cpp envelope.cpp flow_control.cpp opcode.cpp packet.cpp
          quantity.cpp text.cpp trimmed.cpp
  PUBLIC fmt::fmt
  PRIVATE PkgConfig::deflate)
