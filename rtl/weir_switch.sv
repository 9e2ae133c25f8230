// An input-queued switch for InfiniBand and Ethernet, from MAC to MAC, on one clock.
//
// Receive is valid only, so nothing can hold a sender back but the link's own flow control.
// Transmit is valid/ready. `now_i` counts cycles. While `idle_o` is set the clock may stop, until
// the next received beat or register access, or until `now_i` reaches one of `wake_o`.
module weir_switch
  import weir_pkg::*;
  import weir_csr_pkg::*;
#(
    parameter int Ports = 8,
    parameter int Width = 512,
    parameter int BufferBytes = 1 << 20,
    parameter int RouteEntries = 2048
) (
    input logic    clk_i,
    input logic    rst_i,
    input cycles_t now_i,

    input  beat_t             rx_i      [Ports],
    input  logic  [Width-1:0] rx_data_i [Ports],
    output beat_t             tx_o      [Ports],
    output logic  [Width-1:0] tx_data_o [Ports],
    input  logic              tx_ready_i[Ports],

    // What became of each frame, for telemetry such as mirror-on-drop.
    output rx_event_t rx_event_o[Ports],
    output tx_event_t tx_event_o[Ports],

    input  logic         csr_read_i,
    input  logic         csr_write_i,
    input  logic  [ 7:0] csr_register_i,
    input  port_t        csr_port_i,
    input  logic  [ 7:0] csr_index_i,
    input  logic  [63:0] csr_wdata_i,
    output logic  [63:0] csr_rdata_o,

    output logic    idle_o,
    output cycles_t wake_o[Ports]
);

  localparam int Cells = BufferBytes / (Width / 8);
  localparam int Sets = RouteEntries / RouteWays;

  if (Ports < 2 || Ports > MaxPorts) begin : gen_bad_ports
    $error("Ports must be from 2 to 128");
  end
  if (BufferBytes < 2 * MaxFrameBytes || Cells > 2 ** ($bits(cells_t) - 1)) begin : gen_bad_buffer
    $error("BufferBytes must hold two frames, and at most 2^19 cells");
  end
  if (Sets < 16 || Sets > 2 ** 15 || 2 ** $clog2(Sets) != Sets) begin : gen_bad_routes
    $error("RouteEntries must be a power of two from 64 to 131072");
  end

  access_t access;
  logic [63:0] wdata, port_rdata[Ports];
  logic [RouteWays-1:0] store_ways;
  logic [$clog2(Sets)-1:0] store_set;
  key_t store_key;
  logic [Ports-1:0] store_ports;

  weir_switch_csr #(
      .Ports(Ports),
      .Width(Width),
      .Cells(Cells),
      .Sets (Sets)
  ) csr (
      .clk_i,
      .rst_i,
      .read_i       (csr_read_i),
      .write_i      (csr_write_i),
      .register_i   (csr_register_i),
      .port_i       (csr_port_i),
      .index_i      (csr_index_i),
      .wdata_i      (csr_wdata_i),
      .rdata_o      (csr_rdata_o),
      .access_o     (access),
      .wdata_o      (wdata),
      .port_rdata_i (port_rdata),
      .store_ways_o (store_ways),
      .store_set_o  (store_set),
      .store_key_o  (store_key),
      .store_ports_o(store_ports)
  );

  // From every input to every output.
  share_t enqueued[Ports];
  logic [Ports-1:0] enqueued_ports[Ports];
  logic [Ports-1:0][Lanes-1:0] requests[Ports];
  offer_t offers[Ports];
  beat_t crossing[Ports];
  logic [Width-1:0] crossing_data[Ports];

  grant_t grants[Ports], matched[Ports];
  logic [Ports-1:0] enabled, done, input_busy, output_busy, active, awaited;
  logic allocating, settling;

  weir_allocator #(
      .Ports(Ports)
  ) allocator (
      .clk_i,
      .rst_i,
      .grants_i     (grants),
      .matches_o    (matched),
      .done_i       (done),
      .input_busy_o (input_busy),
      .output_busy_o(output_busy),
      .active_o     (allocating)
  );

  always_comb begin
    awaited = '0;
    for (int i = 0; i < Ports; i++) if (enqueued[i].valid) awaited |= enqueued_ports[i];
  end

  for (genvar p = 0; p < Ports; p++) begin : gen_port
    logic [Ports-1:0] arriving;
    logic connect;
    logic [$clog2(Ports)-1:0] source;
    beat_t crossed;
    logic [Width-1:0] crossed_data;

    always_comb begin
      arriving = '0;
      if (awaited[p]) begin
        for (int i = 0; i < Ports; i++) arriving[i] = enqueued[i].valid && enqueued_ports[i][p];
      end
    end

    weir_slice #(
        .Ports(Ports),
        .Width(Width),
        .Cells(Cells),
        .Sets (Sets)
    ) slice (
        .clk_i,
        .rst_i,
        .now_i,
        .index_i         (port_t'(p)),
        .rx_i            (rx_i[p]),
        .rx_data_i       (rx_data_i[p]),
        .tx_o            (tx_o[p]),
        .tx_data_o       (tx_data_o[p]),
        .tx_ready_i      (tx_ready_i[p]),
        .rx_event_o      (rx_event_o[p]),
        .tx_event_o      (tx_event_o[p]),
        .access_i        (access),
        .wdata_i         (wdata),
        .rdata_o         (port_rdata[p]),
        .store_ways_i    (store_ways),
        .store_set_i     (store_set),
        .store_key_i     (store_key),
        .store_ports_i   (store_ports),
        .enabled_o       (enabled[p]),
        .enabled_i       (enabled),
        .enqueued_o      (enqueued[p]),
        .enqueued_ports_o(enqueued_ports[p]),
        .requests_o      (requests[p]),
        .match_i         (matched[p]),
        .offer_o         (offers[p]),
        .done_o          (done[p]),
        .crossing_o      (crossing[p]),
        .crossing_data_o (crossing_data[p]),
        .arriving_i      (arriving),
        .enqueued_i      (enqueued),
        .requests_i      (requests),
        .offers_i        (offers),
        .input_busy_i    (input_busy),
        .output_busy_i   (output_busy[p]),
        .grant_o         (grants[p]),
        .connect_o       (connect),
        .source_o        (source),
        .crossed_i       (crossed),
        .crossed_data_i  (crossed_data),
        .active_o        (active[p]),
        .settling_i      (settling),
        .wake_o          (wake_o[p])
    );

    weir_crossbar_output #(
        .Ports(Ports),
        .Width(Width)
    ) crossbar (
        .clk_i,
        .rst_i,
        .connect_i(connect),
        .source_i (source),
        .beats_i  (crossing),
        .data_i   (crossing_data),
        .beat_o   (crossed),
        .data_o   (crossed_data)
    );
  end

  weir_idle_detector #(
      .Ports(Ports)
  ) idle_detector (
      .clk_i,
      .rst_i,
      .now_i,
      .active_i  (active != '0 || allocating || access.read || access.write || access.clear),
      .wake_i    (wake_o),
      .settling_o(settling),
      .idle_o
  );

endmodule
