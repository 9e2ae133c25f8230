#pragma once

#include <stdexcept>

namespace weir {

/// Bad input or usage. The message is for the user, and names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weir
