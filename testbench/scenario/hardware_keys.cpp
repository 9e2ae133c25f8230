#include "weir/scenario/hardware_keys.hpp"

#include <bit>

#include "weir/wire/input_error.hpp"
#include "weir/wire/limits.hpp"

namespace weir {
namespace {

codec::Codec<unsigned> data_width() {
  const codec::Codec<unsigned> any = codec::integer<unsigned>(0, 1 << 30);
  return {[any](const Value& value) {
            const unsigned bits = any.read(value);
            if (std::has_single_bit(bits) && bits >= 256 && bits <= 2048) return bits;
            throw InputError("the RTL has 256, 512, 1024 or 2048 bits");
          },
          any.write};
}

/// An empty name is weir's own RTL, so that a sweep can set the two side by side.
Key rtl_key(std::string& folder) {
  return {"switch.hardware.rtl", [&folder](const Value& value) { folder = codec::scalar(value); },
          [&folder] { return folder.empty() ? std::nullopt : std::optional{toml_string(folder)}; }};
}

}  // namespace

std::vector<Key> hardware_keys(SwitchSection& section) {
  using namespace codec;
  Variant& variant = section.hardware;
  return {
      key("switch.hardware.ports", section.hardware_ports,
          or_auto(integer<unsigned>(2, most_ports))),
      key("switch.hardware.width", variant.width_bits, data_width()),
      key("switch.hardware.queueing", variant.queueing, choice(queueing_names)),
      key("switch.hardware.iterations", variant.iterations, integer<unsigned>(1, 4)),
      rtl_key(variant.rtl),
  };
}

}  // namespace weir
