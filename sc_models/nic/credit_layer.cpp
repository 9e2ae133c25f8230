#include "weir/nic/credit_layer.hpp"

#include <algorithm>
#include <bit>

#include "weir/wire/flow_control.hpp"

namespace weir {
namespace {

constexpr std::uint8_t normal_op = 0, training_op = 1;
constexpr std::size_t update_size = 4;
constexpr std::uint64_t most_unreported_blocks = 128;

}  // namespace

CreditLayer::CreditLayer(const LinkSettings& link, const EndpointSettings& settings)
    : credited_(settings.lossless.to_ulong()),
      capacity_blocks_(settings.receive_buffer.count / credit_block_bytes),
      urgent_blocks_(std::clamp<std::uint64_t>(capacity_blocks_ / 4, 1, most_unreported_blocks)),
      keepalive_period_(link.keepalive),
      keepalive_round_(link.occupancy(update_size, link.slowest()) *
                       static_cast<int>(credited_.count())),
      next_keepalive_(credited_.any() ? link.keepalive : never) {
  for (std::size_t vl = 0; vl < data_lanes; ++vl) review(vl);
}

void CreditLayer::advance(Time time) {
  if (time < next_keepalive_) return;
  keepalive_due_ = credited_;
  next_keepalive_ += keepalive_period_;
}

void CreditLayer::rest_until(Time time) {
  if (next_keepalive_ == never || time < next_keepalive_) return;
  keepalive_due_.reset();
  // A round that is still on the wire at `time` holds up what follows it, so that one stays.
  const Time last_left_out = (time - keepalive_round_) / keepalive_period_ * keepalive_period_;
  const Time resume = last_left_out + std::min(keepalive_period_, never - last_left_out);
  next_keepalive_ = std::max(next_keepalive_, resume);
}

bool CreditLayer::may_send(Lane lane, std::size_t frame_size) const {
  if (lane == management_lane) return true;
  const Counters& vl = lanes_[index(lane)];
  return (vl.peer_fccl - vl.fctbs - credit_blocks(frame_size)) % credit_modulus <=
         credit_cap_blocks;
}

void CreditLayer::sent(Lane lane, std::size_t frame_size) {
  lanes_[index(lane)].fctbs += credit_blocks(frame_size);
}

std::string CreditLayer::obstacle(Lane lane) const {
  return "credit on VL " + std::to_string(index(lane));
}

bool CreditLayer::admit(Lane lane, std::size_t frame_size) {
  Counters& vl = lanes_[index(lane)];
  const unsigned blocks = credit_blocks(frame_size);
  if (vl.held + blocks > capacity_blocks_) return false;
  vl.held += blocks;
  vl.abr += blocks;
  review(index(lane));
  return true;
}

void CreditLayer::release(Lane lane, std::size_t frame_size) {
  lanes_[index(lane)].held -= credit_blocks(frame_size);
  review(index(lane));
}

void CreditLayer::read_control(const Frame& frame) {
  const std::optional<CreditUpdate> update = decode_credit_update(frame);
  if (!update || update->op > training_op) return;
  if (update->vl >= data_lanes || !credited_[update->vl]) return;
  lanes_[update->vl].peer_fccl = update->fccl;
  lanes_[update->vl].abr = update->fctbs;
  review(update->vl);
}

LinkLayer::Owed CreditLayer::owed() const {
  if ((urgent_ | keepalive_due_).any()) return Owed::ahead_of_data;
  return changed_.any() ? Owed::when_idle : Owed::nothing;
}

void CreditLayer::write_control(Frame& frame) {
  const auto candidates = owed() == Owed::ahead_of_data ? urgent_ | keepalive_due_ : changed_;
  advertise(std::countr_zero(candidates.to_ulong()), normal_op, frame);
}

std::vector<Frame> CreditLayer::training_frames() {
  std::vector<Frame> frames;
  for (std::size_t vl = 0; vl < data_lanes; ++vl) {
    if (credited_[vl]) advertise(vl, training_op, frames.emplace_back());
  }
  return frames;
}

unsigned CreditLayer::fccl(std::size_t vl) const {
  const std::uint64_t free_blocks = capacity_blocks_ - lanes_[vl].held;
  return (lanes_[vl].abr + std::min<std::uint64_t>(free_blocks, credit_cap_blocks)) %
         credit_modulus;
}

void CreditLayer::review(std::size_t vl) {
  if (!credited_[vl]) return;
  const unsigned unreported = (fccl(vl) - lanes_[vl].advertised_fccl) % credit_modulus;
  changed_[vl] = unreported != 0;
  urgent_[vl] = unreported >= urgent_blocks_;
}

void CreditLayer::advertise(std::size_t vl, std::uint8_t op, Frame& frame) {
  Counters& counters = lanes_[vl];
  counters.advertised_fccl = fccl(vl);
  keepalive_due_[vl] = false;
  review(vl);
  encode(CreditUpdate{.op = op,
                      .vl = static_cast<std::uint8_t>(vl),
                      .fctbs = static_cast<std::uint16_t>(counters.fctbs % credit_modulus),
                      .fccl = static_cast<std::uint16_t>(counters.advertised_fccl)},
         frame);
}

}  // namespace weir
