// Identifiers, their channels and their events.
#include <algorithm>
#include <cstring>
#include <utility>

#include "identifier.hpp"

using namespace weir;
using namespace weir::rdmacm;

namespace {

Id& enlist(std::uint32_t handle, rdma_event_channel* channel, void* context,
           rdma_port_space space) {
  auto* id = new Id{{.channel = channel, .context = context, .ps = space}, handle};
  id->qp_type = space == RDMA_PS_UDP || space == RDMA_PS_IPOIB ? IBV_QPT_UD : IBV_QPT_RC;
  // Any will do, and the same must come in every run.
  id->said.first_psn = Psn{handle * 0x9E'3779}.value();
  return *(shared().ids[handle] = id);
}

Id& take_request(Id& listener, const ucm::Delivery& request) {
  Id& id = enlist(request.id, listener.channel, listener.context, listener.ps);
  id.passive = id.bound = true;
  id.qp_type = request.letter.qp_type;
  id.traffic_class = request.letter.traffic_class;
  id.ack_timeout = listener.ack_timeout;
  attach_device(id);
  take_addresses(id, request.letter, request.sender);
  return id;
}

void hear(MessageView notice) {
  const auto delivery = MessageReader{notice}.take<ucm::Delivery>();
  const bool request = delivery.event == RDMA_CM_EVENT_CONNECT_REQUEST;
  const auto found = shared().ids.find(request ? delivery.listener : delivery.id);
  if (found == shared().ids.end()) return;
  Id& id = request ? take_request(*found->second, delivery) : *found->second;

  Event& event = raise(id, delivery.event);
  event.listen_id = request ? found->second : nullptr;
  event.status = delivery.status;
  event.letter = delivery.letter;
  rdma_conn_param& told = event.letter.parameters;
  std::swap(told.responder_resources, told.initiator_depth);
  if (told.private_data_len != 0) told.private_data = event.letter.private_data.data();

  const bool datagram = id.qp_type == IBV_QPT_UD;
  if (request || delivery.event == RDMA_CM_EVENT_CONNECT_RESPONSE ||
      (datagram && delivery.event == RDMA_CM_EVENT_ESTABLISHED)) {
    id.heard = event.letter;
    set_peer(id, delivery.sender);
  }
  if (datagram) {
    event.param.ud = {told.private_data, told.private_data_len, route_of(id), told.qp_num,
                      RDMA_UDP_QKEY};
  } else {
    event.param.conn = told;
  }
}

int open_device() {
  Shared& all = shared();
  if (all.pd != nullptr) return 0;
  if (!runtime::active()) return ENODEV;
  runtime::listen(Library::connection_manager, hear);
  ibv_device** devices = ibv_get_device_list(nullptr);
  ibv_context* context = ibv_open_device(devices[0]);
  ibv_free_device_list(devices);
  if (context == nullptr) return errno;
  all.here = ask(ucm::Locate{}).here;
  // Another thread may have got there meanwhile.
  if (all.pd != nullptr) return ibv_close_device(context);
  ibv_query_port(context, uverbs::only_port, &all.port);
  all.context = context;
  all.pd = ibv_alloc_pd(context);
  return 0;
}

/// Without a channel an identifier is synchronous, and gets one of its own.
bool provide_channel(rdma_event_channel*& channel, std::unique_ptr<Channel>& own) {
  if (channel != nullptr) return true;
  channel = rdma_create_event_channel();
  if (channel != nullptr) own.reset(&ours(channel));
  return channel != nullptr;
}

/// A request is its listener's event.
Id& owner_of(const rdma_cm_event& event) {
  return ours(event.listen_id != nullptr ? event.listen_id : event.id);
}

/// What the library does about an event as the program takes it.
void act_on(Event& event) {
  Id& id = ours(event.id);
  if (event.event == RDMA_CM_EVENT_REJECTED) fail_qp(id);
  if (event.event != RDMA_CM_EVENT_CONNECT_RESPONSE || id.qp == nullptr) return;
  event.status = -finish_connecting(id);
  event.event = event.status == 0 ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_ERROR;
}

void acknowledge_last(Id& id) {
  if (id.event != nullptr) rdma_ack_cm_event(std::exchange(id.event, nullptr));
}

template <typename Value>
int read_option(Value& into, const void* value, std::size_t size) {
  if (size != sizeof into) return EINVAL;
  std::memcpy(&into, value, size);
  return 0;
}

int set_option(Id& id, int name, const void* value, std::size_t size) {
  int flag = 0;
  switch (name) {
    case RDMA_OPTION_ID_TOS: return read_option(id.traffic_class, value, size);
    case RDMA_OPTION_ID_ACK_TIMEOUT: return read_option(id.ack_timeout, value, size);
    case RDMA_OPTION_ID_REUSEADDR:
      if (id.bound || read_option(flag, value, size) != 0) return EINVAL;
      id.shares_port = flag != 0;
      return 0;
    default: return unsupported("rdma_set_option of RDMA_OPTION_ID_AFONLY or an unknown option");
  }
}

}  // namespace

namespace weir::rdmacm {

Shared& shared() {
  static auto* const all = new Shared;
  return *all;
}

void attach_device(Id& id) {
  id.verbs = shared().context;
  if (id.pd == nullptr) id.pd = shared().pd;
  id.port_num = uverbs::only_port;
  id.route.addr.addr.ibaddr = {.sgid = shared().here.gid, .pkey = 0xFFFF};
}

Event& raise(Id& id, rdma_cm_event_type type) {
  auto* event = new Event{{.id = &id, .event = type}};
  ours(id.channel).events.raise(std::unique_ptr<Event>{event});
  return *event;
}

int conclude(Id& id) {
  if (!id.own_channel) return 0;
  acknowledge_last(id);
  if (rdma_get_cm_event(id.channel, &id.event) != 0) return -1;
  const int status = id.event->status;
  return minus_one_if(status > 0 ? ECONNREFUSED : -status);
}

}  // namespace weir::rdmacm

extern "C" {

ibv_context** rdma_get_devices(int* count) {
  const int error = open_device();
  if (count != nullptr) *count = error == 0 ? 1 : 0;
  if (error != 0) return no_object(error);
  return new ibv_context* [2] { shared().context, nullptr };
}

void rdma_free_devices(ibv_context** list) { delete[] list; }

rdma_event_channel* rdma_create_event_channel() {
  if (const int error = open_device(); error != 0) return no_object(error);
  auto channel = std::make_unique<Channel>();
  channel->fd = channel->events.fd();
  return channel->fd < 0 ? nullptr : channel.release();
}

void rdma_destroy_event_channel(rdma_event_channel* channel) {
  // Programs leave identifiers behind, and they must hear nothing more.
  std::erase_if(shared().ids, [&](const auto& entry) { return entry.second->channel == channel; });
  ours(channel).events.withdraw([](const auto& /*event*/) { return true; });
  delete &ours(channel);
}

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** made, void* context,
                   rdma_port_space space) {
  if (space != RDMA_PS_TCP && space != RDMA_PS_UDP && space != RDMA_PS_IB &&
      space != RDMA_PS_IPOIB) {
    return minus_one_if(EINVAL);
  }
  std::unique_ptr<Channel> own;
  if (!provide_channel(channel, own)) return -1;
  Id& id = enlist(ask(ucm::Open{space}).handle, channel, context, space);
  id.own_channel = std::move(own);
  *made = &id;
  return 0;
}

int rdma_destroy_id(rdma_cm_id* identifier) {
  Id& id = ours(identifier);
  if (const int error = ask(ucm::Close{id.handle}).error; error != 0) return minus_one_if(error);
  acknowledge_last(id);
  if (shared().ids.erase(id.handle) != 0) {
    const auto unread = ours(id.channel).events.withdraw([&](const auto& event) {
      return event->id == &id || event->listen_id == &id;
    });
    for (const auto& event : unread) {
      if (event->id != &id) rdma_destroy_id(event->id);
    }
  }
  runtime::await_sibling([&] { return id.unacknowledged == 0; });
  delete &id;
  return 0;
}

int rdma_migrate_id(rdma_cm_id* identifier, rdma_event_channel* channel) {
  Id& id = ours(identifier);
  std::unique_ptr<Channel> own;
  if (!provide_channel(channel, own)) return -1;
  acknowledge_last(id);
  auto unread = ours(id.channel).events.withdraw([&](const auto& event) {
    // A request that the program has yet to take moves with its listener.
    if (event->listen_id == &id) event->id->channel = channel;
    return event->id == &id || event->id->channel == channel;
  });
  id.channel = channel;
  for (auto& event : unread) ours(channel).events.raise(std::move(event));
  id.own_channel = std::move(own);
  return 0;
}

int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** into) {
  auto taken = ours(channel).events.take();
  if (!taken) return -1;
  Event& event = **taken;
  ++owner_of(event).unacknowledged;
  act_on(event);
  *into = taken->release();
  return 0;
}

int rdma_ack_cm_event(rdma_cm_event* event) {
  if (event == nullptr) return minus_one_if(EINVAL);
  --owner_of(*event).unacknowledged;
  delete static_cast<Event*>(event);
  return 0;
}

int rdma_get_request(rdma_cm_id* listening, rdma_cm_id** made) {
  Id& listener = ours(listening);
  if (!listener.own_channel) return minus_one_if(EINVAL);
  rdma_cm_event* event = nullptr;
  if (rdma_get_cm_event(listener.channel, &event) != 0) return -1;
  Id& id = ours(event->id);
  if (rdma_migrate_id(&id, nullptr) != 0) return -1;
  // The new identifier keeps the event, and may outlive its listener.
  --listener.unacknowledged;
  ++id.unacknowledged;
  event->listen_id = nullptr;
  id.event = event;
  if (auto pattern = listener.qp_pattern;
      pattern && rdma_create_qp(&id, listener.pd, &*pattern) != 0) {
    const int error = errno;
    rdma_destroy_id(&id);
    return minus_one_if(error);
  }
  *made = &id;
  return 0;
}

int rdma_set_option(rdma_cm_id* id, int level, int name, void* value, std::size_t size) {
  return minus_one_if(level == RDMA_OPTION_ID ? set_option(ours(id), name, value, size)
                                              : unsupported("rdma_set_option of a path"));
}

const char* rdma_event_str(rdma_cm_event_type type) {
  return uverbs::look_up<const char*>(WEIR_INSTALLED_LIBRARY, __func__, type);
}

}  // extern "C"
