#include "weir/nic/queue_pair.hpp"

namespace weir {

void QueuePair::connect(const Connection& connection) {
  peer = connection.peer.address;
  requester.connect(connection.peer, connection.send_psn);
  responder.connect(connection.peer, connection.receive_psn);
}

bool QueuePair::receive(const Address& source, const Incoming& packet, Time time) {
  if (packet.info.service != identity.service) return false;
  if (identity.service != Service::ud && peer != source) return false;
  if (packet.info.role == Role::request) {
    responder.receive(packet);
  } else {
    requester.receive(packet, time);
  }
  return true;
}

void QueuePair::share_failure() {
  if (requester.failed() == responder.failed()) return;
  requester.flush();
  responder.flush();
}

}  // namespace weir
