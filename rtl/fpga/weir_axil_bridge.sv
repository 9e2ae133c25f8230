// An AXI4-Lite slave of 32 bits in front of the switch's register bus of 64.
//
// An address is {port, register, index, half, 2'b00}. Reading a low half takes the whole register,
// and its high half then comes from that copy. A low half that is written waits for its high half.
// Reads and writes take turns, and neither waits for the other's response to be taken. Nothing is
// accepted until the switch is ready. No output follows an AXI input in the same cycle.
module weir_axil_bridge
  import weir_pkg::*;
  import weir_csr_pkg::*;
#(
    parameter int Ports = 8
) (
    input logic clk_i,
    input logic rst_i,

    // Strobes, not the lowest address bits, tell which bytes are meant.
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic [24:0] awaddr_i,
    input  logic [24:0] araddr_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic        awvalid_i,
    input  logic [31:0] wdata_i,
    input  logic [ 3:0] wstrb_i,
    input  logic        wvalid_i,
    // AW and W are taken together.
    output logic        write_ready_o,
    output logic [ 1:0] bresp_o,
    output logic        bvalid_o,
    input  logic        bready_i,
    input  logic        arvalid_i,
    output logic        arready_o,
    output logic [31:0] rdata_o,
    output logic [ 1:0] rresp_o,
    output logic        rvalid_o,
    input  logic        rready_i,

    output logic         csr_read_o,
    output logic         csr_write_o,
    output logic  [ 7:0] csr_register_o,
    output port_t        csr_port_o,
    output logic  [ 7:0] csr_index_o,
    output logic  [63:0] csr_wdata_o,
    input  logic  [63:0] csr_rdata_i
);

  localparam logic [1:0] Okay = 2'b00, SlaveError = 2'b10, DecodeError = 2'b11;
  // From a read on the register bus to its answer, which then holds until the next.
  localparam int ReadCycles = 3;

  typedef enum logic [2:0] {
    Starting,
    Idle,
    Writing,
    Reading,
    Fetching
  } state_e;

  typedef struct packed {
    port_t port;
    logic [7:0] target;
    logic [6:0] index;
  } place_t;

  state_e state_q;
  // The access in hand, and the low halves that were last written and read.
  place_t place_q, written_place_q, read_place_q;
  logic high_q, written_q, read_q;
  logic [31:0] low_half_q;
  logic [ReadCycles-1:0] asked_q;
  logic exists, readable, writable, may_write, may_read, answered;

  weir_axil_decoder #(
      .Ports(Ports)
  ) decoder (
      .register_i(csr_register_o),
      .port_i    (csr_port_o),
      .index_i   (csr_index_o),
      .exists_o  (exists),
      .readable_o(readable),
      .writable_o(writable)
  );

  assign may_write = exists && writable && wstrb_i == '1 && (!high_q || (written_q && written_place_q == place_q));
  assign may_read = exists && readable && (!high_q || (read_q && read_place_q == place_q));
  assign answered = asked_q[ReadCycles-1];

  assign write_ready_o = state_q == Writing;
  assign arready_o = state_q == Reading;

  assign csr_write_o = state_q == Writing && may_write && high_q;
  assign csr_read_o = state_q == Starting ? asked_q == '0 : state_q == Reading && may_read && !high_q;
  assign csr_register_o = place_q.target;
  assign csr_port_o = place_q.port;
  assign csr_index_o = 8'(place_q.index);
  assign csr_wdata_o = {wdata_i, low_half_q};

  function automatic logic [1:0] response(logic allowed);
    return allowed ? Okay : exists ? SlaveError : DecodeError;
  endfunction

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      state_q <= Starting;
      place_q <= '{port: '0, target: RegReady, index: '0};
      {written_q, read_q, asked_q, bvalid_o, rvalid_o} <= '0;
    end else begin
      asked_q <= {asked_q[ReadCycles-2:0], csr_read_o};
      if (bready_i) bvalid_o <= 1'b0;
      if (rready_i) rvalid_o <= 1'b0;

      case (state_q)
        Starting: if (answered && csr_rdata_i[0]) state_q <= Idle;
        // A response is still out in the first idle cycle, which gives the other side its turn.
        Idle: begin
          if (awvalid_i && wvalid_i && !bvalid_o) begin
            state_q <= Writing;
            {place_q, high_q} <= awaddr_i[24:2];
          end else if (arvalid_i && !rvalid_o) begin
            state_q <= Reading;
            {place_q, high_q} <= araddr_i[24:2];
          end
        end
        Writing: begin
          state_q <= Idle;
          {written_q, written_place_q, low_half_q} <= {may_write && !high_q, place_q, wdata_i};
          {bvalid_o, bresp_o} <= {1'b1, response(may_write)};
        end
        Reading: begin
          state_q <= csr_read_o ? Fetching : Idle;
          {read_q, read_place_q} <= {csr_read_o, place_q};
          {rvalid_o, rresp_o} <= {!csr_read_o, response(may_read)};
          rdata_o <= may_read ? csr_rdata_i[63:32] : '0;
        end
        default: begin
          if (answered) begin
            state_q <= Idle;
            {rvalid_o, rdata_o} <= {1'b1, csr_rdata_i[31:0]};
          end
        end
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_i) begin
      valid_waits_for_ready :
      assert ((!write_ready_o || (awvalid_i && wvalid_i)) && (!arready_o || arvalid_i))
      else $error("the AXI4-Lite master took back a request before it was accepted");
    end
  end

endmodule
