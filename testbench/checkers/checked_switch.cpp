#include "weir/checkers/checked_switch.hpp"

#include <fmt/core.h>

#include "weir/wire/class_map.hpp"
#include "weir/wire/packet.hpp"

namespace weir {

std::string Place::text() const {
  if (!lane) return fmt::format("port {}", index(port));
  return fmt::format("port {} class {}", index(port), vl_of(*lane));
}

std::string CheckedSwitch::describe(ByteView frame) const {
  return weir::describe(settings.link, frame);
}

void CheckedSwitch::fail(std::string_view check, Time time, const std::optional<Place>& place,
                         std::string_view message) const {
  log.add({.check = std::string(check),
           .time = time,
           .where = place ? fmt::format("{} {}", name, place->text()) : name,
           .message = std::string(message)});
}

}  // namespace weir
