// One column of the crossbar. From the cycle after a launch it passes that input's beats, a cycle
// late, until the packet's last.
module weir_crossbar_output
  import weir_pkg::*;
#(
    parameter int Ports = 8,
    parameter int Width = 512
) (
    input logic clk_i,
    input logic rst_i,

    input logic                     connect_i,
    input logic [$clog2(Ports)-1:0] source_i,

    // `beat_i` is that of the selected input.
    output logic  [$clog2(Ports)-1:0] selected_o,
    input  beat_t                     beat_i,
    input  logic  [Ports*Width-1:0]   data_i,

    output beat_t             beat_o,
    output logic  [Width-1:0] data_o
);

  logic connected_q;

  always_ff @(posedge clk_i) begin
    beat_o.valid <= 1'b0;
    if (rst_i) begin
      connected_q <= 1'b0;
    end else begin
      if (connected_q && beat_i.valid) begin
        beat_o <= beat_i;
        data_o <= data_i[Width*selected_o+:Width];
        connected_q <= !beat_i.eop;
      end
      if (connect_i) begin
        connected_q <= 1'b1;
        selected_o <= source_i;
        one_packet_at_a_time :
        assert (!connected_q || (beat_i.valid && beat_i.eop))
        else $error("a packet was launched before the last had crossed");
      end
    end
  end

endmodule
