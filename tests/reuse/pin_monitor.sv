// Tells the checkers of each beat that crosses one direction of a port.
module pin_monitor #(
    parameter int Port = 0,
    parameter bit Leaving = 0
) (
    input logic            clk_i,
    input longint          cycle_i,
    // The beat crosses at this edge.
    input logic            taken_i,
    input logic    [511:0] data_i,
    input logic    [  8:0] bytes_i,
    input logic            last_i,
    input logic            error_i,
    input logic            link_i
);

  import "DPI-C" function void weir_see_beat(
    input int port, input bit leaving, input longint cycle, input bit [511:0] data, input int bytes,
    input bit last, input bit error, input bit link
  );

  always @(posedge clk_i) begin
    if (taken_i) weir_see_beat(Port, Leaving, cycle_i, data_i, int'(bytes_i), last_i, error_i, link_i);
  end

endmodule
