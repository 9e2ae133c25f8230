#pragma once

#include <array>

#include "weir/link/link_settings.hpp"
#include "weir/nic/link_layer.hpp"
#include "weir/nic/settings.hpp"

namespace weir {

/// InfiniBand's credits.
class CreditLayer final : public LinkLayer {
 public:
  CreditLayer(const LinkSettings& link, const EndpointSettings& settings);

  void advance(Time time) override;
  bool quiet(Time /*time*/) const override { return changed_.none(); }

  bool may_send(Lane lane, std::size_t frame_size) const override;
  void sent(Lane lane, std::size_t frame_size) override;
  std::string obstacle(Lane lane) const override;

  bool admit(Lane lane, std::size_t frame_size) override;
  void release(Lane lane, std::size_t frame_size) override;

  void read_control(const Frame& frame) override;
  Owed owed() const override;
  void write_control(Frame& frame) override;

  std::vector<Frame> training_frames() override;
  Time next_keepalive() const override { return next_keepalive_; }
  void rest_until(Time time) override;

 private:
  /// In blocks. The counters run freely and are compared modulo 4096.
  struct Counters {
    unsigned fctbs = 0, peer_fccl = 0;
    unsigned abr = 0, advertised_fccl = 0;
    std::uint64_t held = 0;
  };

  unsigned fccl(std::size_t vl) const;
  void review(std::size_t vl);
  void advertise(std::size_t vl, std::uint8_t op, Frame& frame);

  std::bitset<all_lanes> credited_;
  std::uint64_t capacity_blocks_, urgent_blocks_;
  Time keepalive_period_, keepalive_round_, next_keepalive_;
  std::array<Counters, all_lanes> lanes_{};
  /// VLs whose FCCL has moved since it was last sent, has moved far, and that owe a keep-alive.
  std::bitset<all_lanes> changed_, urgent_, keepalive_due_;
};

}  // namespace weir
