#include "rtl_messages.hpp"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <utility>

namespace weir {
namespace {

thread_local std::string printed;

}  // namespace

int record_rtl_message(const char* format, ...) {
  std::array<char, 1024> text{};
  va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  printed += text.data();
  return length;
}

std::string take_rtl_message() {
  const std::string all = std::exchange(printed, {});
  return all.substr(0, all.find('\n'));
}

}  // namespace weir
