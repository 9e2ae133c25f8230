#include "weir/wire/flow_control.hpp"

#include <algorithm>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/ethernet.hpp"

namespace weir {
namespace {

constexpr std::size_t credit_update_bytes = 4;

constexpr std::uint64_t pause_destination = 0x0180'C200'0001, pause_source = 0x0200'0000'0000;
constexpr std::uint16_t pfc_opcode = 0x0101;
constexpr std::size_t opcode_offset = 14, priorities_offset = 17, quanta_offset = 18;

bool is_mac_control(ByteView frame) {
  return frame.size() >= ethernet_header_bytes &&
         load_field<2>(frame, ethertype_offset) == ethertype::mac_control;
}

}  // namespace

void encode(const CreditUpdate& update, Frame& frame) {
  frame.link_packet = true;
  frame.errored = false;
  frame.bytes.resize(credit_update_bytes);
  store_field<2>(frame.bytes, 0, update.op << 12 | update.fctbs % credit_modulus);
  store_field<2>(frame.bytes, 2, update.vl << 12 | update.fccl % credit_modulus);
}

void encode(const PauseRequest& request, Frame& frame) {
  frame.link_packet = frame.errored = false;
  frame.bytes.assign(smallest_ethernet_frame, 0);
  store_field<6>(frame.bytes, 0, pause_destination);
  store_field<6>(frame.bytes, 6, pause_source);
  store_field<2>(frame.bytes, ethertype_offset, ethertype::mac_control);
  store_field<2>(frame.bytes, opcode_offset, pfc_opcode);
  frame.bytes[priorities_offset] = request.priorities;
  for (std::size_t i = 0; i < data_lanes; ++i) {
    store_field<2>(frame.bytes, quanta_offset + 2 * i, request.quanta[i]);
  }
}

std::optional<CreditUpdate> decode_credit_update(const Frame& frame) {
  if (!frame.link_packet || frame.bytes.size() < credit_update_bytes) return std::nullopt;
  CreditUpdate update;
  update.op = frame.bytes[0] >> 4;
  update.fctbs = load_field<2>(frame.bytes, 0) % credit_modulus;
  update.vl = frame.bytes[2] >> 4;
  update.fccl = load_field<2>(frame.bytes, 2) % credit_modulus;
  return update;
}

std::optional<PauseRequest> decode_pause_request(ByteView frame) {
  if (frame.size() < quanta_offset + 2 * data_lanes || !is_mac_control(frame) ||
      load_field<2>(frame, opcode_offset) != pfc_opcode) {
    return std::nullopt;
  }
  PauseRequest request{.priorities = frame[priorities_offset]};
  for (std::size_t i = 0; i < data_lanes; ++i) {
    request.quanta[i] = load_field<2>(frame, quanta_offset + 2 * i);
  }
  return request;
}

bool is_link_control(LinkType link, const Frame& frame) {
  return link == LinkType::infiniband ? frame.link_packet : is_mac_control(frame.bytes);
}

Time peer_response_time(Rate rate) {
  struct Allowance {
    Rate up_to;
    std::uint64_t quanta;
  };
  // The allowances that SONiC sizes headroom with. The last also serves every faster rate.
  constexpr std::array<Allowance, 7> allowances{{{gbps(10), 67},
                                                 {gbps(25), 80},
                                                 {gbps(40), 118},
                                                 {gbps(50), 147},
                                                 {gbps(100), 394},
                                                 {gbps(200), 453},
                                                 {gbps(400), 905}}};
  const auto allowance = std::find_if(allowances.begin(), allowances.end() - 1,
                                      [&](const Allowance& a) { return rate <= a.up_to; });
  return rate.time_for(pause_quantum * allowance->quanta);
}

}  // namespace weir
