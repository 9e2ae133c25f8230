#pragma once

#include <cstdint>

#include "weir/nic/ring.hpp"
#include "weir/nic/verbs.hpp"

namespace weir {

/// What listeners have yet to be told. They may post work when they hear of it, so it waits here
/// until the state machines are between steps.
class CompletionQueue {
 public:
  bool empty() const { return entries_.empty(); }

  void send_completed(QpListener& listener, const Completion& completion) {
    entries_.push_back({Kind::send, &listener, completion});
  }
  void receive_completed(QpListener& listener, const Completion& completion) {
    entries_.push_back({Kind::receive, &listener, completion});
  }
  void write_landed(QpListener& listener, Qpn qp, std::uint64_t address) {
    entries_.push_back({Kind::write, &listener, {.qp = qp}, address});
  }

  void deliver() {
    while (!entries_.empty()) {
      const Entry entry = entries_.front();
      entries_.pop_front();
      switch (entry.kind) {
        case Kind::send: entry.listener->send_completed(entry.completion); break;
        case Kind::receive: entry.listener->receive_completed(entry.completion); break;
        case Kind::write: entry.listener->write_landed(entry.completion.qp, entry.address); break;
      }
    }
  }

 private:
  enum class Kind : std::uint8_t { send, receive, write };
  struct Entry {
    Kind kind{};
    QpListener* listener = nullptr;
    Completion completion;
    std::uint64_t address = 0;
  };

  Ring<Entry> entries_;
};

}  // namespace weir
