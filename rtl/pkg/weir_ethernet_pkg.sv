// What the parser, the marker and the PFC blocks share of Ethernet's framing.
package weir_ethernet_pkg;

  localparam int MinEthernetBytes = 60;

  localparam logic [15:0] TypeIpv4 = 16'h0800;
  localparam logic [15:0] TypeIpv6 = 16'h86DD;
  localparam logic [15:0] TypeRoceV1 = 16'h8915;
  localparam logic [15:0] TypeMacControl = 16'h8808;
  localparam logic [15:0] OpcodePfc = 16'h0101;

  function automatic logic is_tag(logic [15:0] ether_type);
    return ether_type == 16'h8100 || ether_type == 16'h88A8;
  endfunction

  // How many VLAN tags a frame has, up to two, from its bytes 12-13 and 16-17.
  function automatic logic [1:0] count_tags(logic [15:0] outer, logic [15:0] inner);
    if (!is_tag(weir_pkg::swap16(outer))) return 0;
    return is_tag(weir_pkg::swap16(inner)) ? 2 : 1;
  endfunction

endpackage
