#pragma once

#include <string>
#include <vector>

#include "weir/link/kernel.hpp"
#include "weir/traffic/workload.hpp"

namespace weir {

/// Keeps all that a workload reports.
struct Recorder final : WorkloadObserver {
  struct Receive {
    HostId host{};
    Bytes size;
    Time time{};
  };

  void completed(const MessageRecord& message) override { messages.push_back(message); }
  void received(HostId host, Bytes size) override { receives.push_back({host, size, now()}); }
  void violated(HostId host, const std::string& message) override {
    violations += "host " + std::to_string(index(host)) + ": " + message + "\n";
  }

  /// The messages of one sender, in the order they completed.
  std::vector<MessageRecord> from(unsigned host) const {
    std::vector<MessageRecord> sent = messages;
    std::erase_if(sent,
                  [&](const MessageRecord& message) { return index(message.source) != host; });
    return sent;
  }

  std::vector<MessageRecord> messages;
  std::vector<Receive> receives;
  /// A line each.
  std::string violations;
};

}  // namespace weir
