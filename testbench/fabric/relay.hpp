// Brings what the other ranks see to the meters and captures, which are all on rank 0.
//
// A rank's events are told in its own order, once a window. A packet takes longer than a window
// from one rank to the next, so the meters hear of its hops in order too.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "weir/checkers/inventory.hpp"
#include "weir/checkers/switch_probe.hpp"
#include "weir/fabric/parcel.hpp"
#include "weir/fabric/placement.hpp"
#include "weir/link/channel.hpp"

namespace weir {

class LinkMeter;

using FrameSink = std::function<void(Time, const Frame&)>;

class RelaySender {
 public:
  /// What is returned lasts as long as this does.
  SwitchProbe& add_switch(SwitchId node) { return probes_.emplace_back(events_, node); }
  void watch(Channel& channel, Way way, const ClassMap& classes);
  FrameSink capture(CableId cable);

  /// Puts all that was seen since the last call.
  void send(Parcel& parcel);

 private:
  class Probe final : public SwitchProbe {
   public:
    Probe(Parcel& events, SwitchId node) : events_(events), node_(node) {}
    void queued(const Resident& packet) override;
    void forwarded(const Resident& packet, const PinFrame& leaving, bool marked) override;
    void output(PortId port, Lane lane, Time time, Bytes waiting, Time held_until) override;

   private:
    Parcel& events_;
    SwitchId node_;
  };

  Parcel events_;
  std::deque<Probe> probes_;
};

class RelayReceiver {
 public:
  /// Each must outlive this.
  void add_switch(SwitchId node, SwitchProbe& probe);
  void add_link(Way way, LinkMeter& meter);
  void capture(CableId cable, FrameSink sink) { captures_[cable] = std::move(sink); }

  /// Takes what one rank's `send` has put.
  void receive(Parcel& parcel);

 private:
  const Resident& take_packet(Parcel& parcel);

  std::vector<SwitchProbe*> probes_;
  std::vector<LinkMeter*> meters_;
  std::map<CableId, FrameSink> captures_;
  /// Used again for each event.
  Resident packet_;
  PortId output_{};
  /// The meters use only the times of a departure.
  Frame unread_;
};

}  // namespace weir
