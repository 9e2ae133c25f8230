#pragma once

#include <optional>

#include "weir/nic/requester.hpp"
#include "weir/nic/responder.hpp"

namespace weir {

/// A requester and a responder that share a number, a peer and their fate.
struct QueuePair {
  QueuePair(TransportContext& context, const QpIdentity& qp)
      : identity(qp), requester(context, qp), responder(context, qp) {}

  void connect(const Connection& connection);
  /// False if the packet is of another service, or not from the peer.
  bool receive(const Address& source, const Incoming& packet, Time time);
  /// An error in either half flushes both.
  void share_failure();

  QpIdentity identity;
  std::optional<Address> peer;
  Requester requester;
  Responder responder;
};

}  // namespace weir
