#include "weir/verilated/switch.hpp"

#include <algorithm>

#include "weir/verilated/driver.hpp"

namespace weir {
namespace {

constexpr auto no_cycle = static_cast<std::int64_t>(last_cycle);
// Enough for a packet each way on every VL, and for the pipelines behind them.
constexpr std::size_t training_cycles = 64;

}  // namespace

Switch::Switch(const sc_core::sc_module_name& name, std::unique_ptr<Model> model,
               const SwitchSettings& settings, const std::vector<Socket>& sockets,
               PinObserver& observer, ClockOptions options)
    : sc_module(name),
      model_(std::move(model)),
      control_(model_->control()),
      pins_(model_->ports()),
      observer_(observer),
      options_(std::move(options)),
      period_(settings.clock_period) {
  std::vector<LinkSettings> link_settings;
  for (std::size_t p = 0; p < sockets.size(); ++p) {
    const auto [in, out] = sockets[p];
    receivers_.emplace_back(static_cast<PortId>(p), pins_[p], *in, observer);
    transmitters_.emplace_back(static_cast<PortId>(p), pins_[p], *out, observer);
    in->wake(alarm_, Channel::WakeOn::head);
    link_settings.push_back(in->settings());
    look_ahead_ = std::min(look_ahead_, in->settings().delay);
  }

  if (options_.waves) model_->open_waves(options_.waves->file);
  RegisterBus bus(*model_);
  bus.reset();
  timetable_ = Timetable(period_, link_settings, program(bus, settings, link_settings));

  model_->skip_idle_parts(options_.skip_idle);

  SC_METHOD(run);
  sensitive << alarm_.event();
}

std::vector<std::vector<Frame>> Switch::train(const std::vector<std::vector<Frame>>& from_peers) {
  std::vector<std::vector<Frame>> to_peers(from_peers.size());
  for (std::size_t cycle = 0; cycle < training_cycles; ++cycle) {
    for (std::size_t p = 0; p < from_peers.size(); ++p) {
      *pins_[p].rx = 0;
      if (cycle < from_peers[p].size()) receivers_[p].give_at_once(from_peers[p][cycle]);
      if (auto frame = transmitters_[p].take_at_once()) to_peers[p].push_back(std::move(*frame));
    }
    model_->tick();
  }
  return to_peers;
}

void Switch::rest_until(Time time) {
  resting_until_ = time / period_;
  alarm_.cancel();
  alarm_.ring_at(now());
}

void Switch::release_pins() {
  if (options_.waves) model_->sample_waves(std::min(options_.waves->to, cycle_ * period_));
  *control_.write = 0;
  for (const PortPins& port : pins_) {
    *port.rx = 0;
    *port.tx_ready = 0;
  }
}

SwitchCounters Switch::finish() {
  release_pins();
  RegisterBus bus(*model_);
  return read_counters(bus, receivers_.size());
}

std::unique_ptr<Model> Switch::unplug() {
  release_pins();
  for (const PortPins& port : pins_) *port.link_down = 0;
  halted_ = true;
  return std::move(model_);
}

void Switch::run() {
  for (ReceiveMac& receiver : receivers_) receiver.poll();
  const std::int64_t horizon = std::min(now() + look_ahead_, stop_ - Time{1}) / period_;
  while (!halted_) {
    const std::int64_t cycle = options_.skip_idle && *control_.idle != 0 ? next_cycle() : cycle_;
    if (cycle > horizon) {
      if (cycle < no_cycle) alarm_.ring_at(cycle * period_);
      break;
    }
    clock(cycle);
  }
  for (TransmitMac& transmitter : transmitters_) transmitter.flush();
}

std::int64_t Switch::next_cycle() const {
  std::int64_t cycle = no_cycle;
  for (const PortPins& port : pins_) cycle = std::min(cycle, static_cast<std::int64_t>(*port.wake));
  cycle = std::min(std::max(cycle, resting_until_), timetable_.next_cycle());

  Time due = never;
  for (const ReceiveMac& receiver : receivers_) due = std::min(due, receiver.due());
  if (due != never) cycle = std::min(cycle, (due + period_ - Time{1}) / period_);
  return std::max(cycle, cycle_);
}

void Switch::clock(std::int64_t cycle) {
  const Time edge = cycle * period_;
  *control_.now = static_cast<std::uint64_t>(cycle);
  const bool recording =
      options_.waves && edge >= options_.waves->from && edge <= options_.waves->to;
  if (options_.waves && edge > options_.waves->from) model_->sample_waves(options_.waves->from);

  if (cycle >= timetable_.next_cycle()) timetable_.drive(cycle, control_, pins_, observer_);
  for (ReceiveMac& receiver : receivers_) receiver.before_edge(edge);
  for (TransmitMac& transmitter : transmitters_) transmitter.before_edge(edge);
  model_->fall();
  if (recording) model_->sample_waves(edge - period_ / 2);
  halted_ = !model_->rise();
  if (recording) model_->sample_waves(edge);
  tell_events(edge);

  if (halted_) observer_.asserted(edge, model_->take_failure());
  cycle_ = cycle + 1;
  ++cycles_;
}

void Switch::tell_events(Time edge) {
  eventful_.clear();
  for (const PortPins& port : std::span(pins_).first(receivers_.size())) {
    if (event::is_valid(*port.route_event | *port.tx_event | *port.rx_event)) {
      eventful_.push_back(static_cast<PortId>(&port - pins_.data()));
    }
  }
  for (const PortId port : eventful_) {
    const PortPins& pins = pins_[index(port)];
    const std::uint32_t route = *pins.route_event, sent = *pins.tx_event;
    if (event::is_valid(route)) observer_.routed(event::path(port, route, edge));
    if (event::is_success(sent)) observer_.sending(port, event::input(sent, port));
  }
  for (const PortId port : eventful_) receivers_[index(port)].after_edge(edge);
  for (const PortId port : eventful_) transmitters_[index(port)].after_edge(edge);
}

}  // namespace weir
