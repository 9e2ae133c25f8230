#include "weir/device/program_qp.hpp"

#include <endian.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "weir/link/kernel.hpp"
#include "weir/nic/transport.hpp"

namespace weir {
namespace {

constexpr std::uint32_t largest_qpn = 0xFF'FFFF;
constexpr unsigned unlimited_rnr_retries = 7;
/// A datagram's Q_Key with this bit set stands for its queue pair's own.
constexpr std::uint32_t own_queue_key = 0x8000'0000;

/// The attributes that a change of state needs, and those that it allows as well.
struct Transition {
  int needed = 0, allowed = 0;
};

std::optional<Transition> transition(Service service, ibv_qp_state from, ibv_qp_state to) {
  const auto on_rc = [&](int mask) { return service == Service::rc ? mask : 0; };
  const bool connected = service != Service::ud;
  const int rights = connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;
  const int initial = IBV_QP_PKEY_INDEX | IBV_QP_PORT | rights;
  const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  const int recovery = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
  const int running = IBV_QP_CUR_STATE | rights | on_rc(IBV_QP_MIN_RNR_TIMER) |
                      (connected ? IBV_QP_PATH_MIG_STATE : 0);

  if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)) return Transition{};
  if (from == IBV_QPS_RESET && to == IBV_QPS_INIT) return Transition{initial};
  if (from == IBV_QPS_INIT && to == IBV_QPS_INIT) return Transition{0, initial};
  if (from == IBV_QPS_INIT && to == IBV_QPS_RTR) {
    return Transition{
        (connected ? path : 0) | on_rc(IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
        IBV_QP_PKEY_INDEX | rights};
  }
  if (from == IBV_QPS_RTR && to == IBV_QPS_RTS) {
    return Transition{IBV_QP_SQ_PSN | on_rc(recovery | IBV_QP_MAX_QP_RD_ATOMIC), running};
  }
  if (from == IBV_QPS_RTS && to == IBV_QPS_RTS) return Transition{0, running};
  return std::nullopt;
}

/// `attributes`, with those of `changes` that `mask` names.
ibv_qp_attr merged(ibv_qp_attr attributes, const ibv_qp_attr& changes, int mask) {
  const auto take = [&](int bit, auto field, std::uint32_t most) {
    if ((mask & bit) == 0) return;
    if (static_cast<std::uint32_t>(changes.*field) > most) throw Refusal{EINVAL};
    attributes.*field = changes.*field;
  };
  take(IBV_QP_ACCESS_FLAGS, &ibv_qp_attr::qp_access_flags, UINT32_MAX);
  take(IBV_QP_PKEY_INDEX, &ibv_qp_attr::pkey_index, 0);
  take(IBV_QP_PORT, &ibv_qp_attr::port_num, uverbs::only_port);
  take(IBV_QP_QKEY, &ibv_qp_attr::qkey, UINT32_MAX);
  take(IBV_QP_PATH_MTU, &ibv_qp_attr::path_mtu, IBV_MTU_4096);
  take(IBV_QP_TIMEOUT, &ibv_qp_attr::timeout, 31);
  take(IBV_QP_RETRY_CNT, &ibv_qp_attr::retry_cnt, 7);
  take(IBV_QP_RNR_RETRY, &ibv_qp_attr::rnr_retry, unlimited_rnr_retries);
  take(IBV_QP_MIN_RNR_TIMER, &ibv_qp_attr::min_rnr_timer, 31);
  take(IBV_QP_MAX_QP_RD_ATOMIC, &ibv_qp_attr::max_rd_atomic, uverbs::max_fetches);
  take(IBV_QP_MAX_DEST_RD_ATOMIC, &ibv_qp_attr::max_dest_rd_atomic, uverbs::max_fetches);
  take(IBV_QP_PATH_MIG_STATE, &ibv_qp_attr::path_mig_state, IBV_MIG_MIGRATED);
  take(IBV_QP_DEST_QPN, &ibv_qp_attr::dest_qp_num, largest_qpn);
  // Drivers cut a PSN down to size.
  if ((mask & IBV_QP_RQ_PSN) != 0) attributes.rq_psn = Psn{changes.rq_psn}.value();
  if ((mask & IBV_QP_SQ_PSN) != 0) attributes.sq_psn = Psn{changes.sq_psn}.value();
  if ((mask & IBV_QP_AV) != 0) attributes.ah_attr = changes.ah_attr;
  if ((mask & IBV_QP_PORT) != 0 && changes.port_num == 0) throw Refusal{EINVAL};
  return attributes;
}

Service service_of(ibv_qp_type type) {
  switch (type) {
    case IBV_QPT_RC: return Service::rc;
    case IBV_QPT_UC: return Service::uc;
    case IBV_QPT_UD: return Service::ud;
    default: throw Refusal{EINVAL};
  }
}

ibv_wc_opcode opcode_of(Verb verb) {
  if (is_send(verb)) return IBV_WC_SEND;
  if (is_write(verb)) return IBV_WC_RDMA_WRITE;
  if (verb == Verb::read) return IBV_WC_RDMA_READ;
  return verb == Verb::fetch_add ? IBV_WC_FETCH_ADD : IBV_WC_COMP_SWAP;
}

ibv_wc_status status_of(Status status) {
  switch (status) {
    case Status::success: return IBV_WC_SUCCESS;
    case Status::retry_exceeded: return IBV_WC_RETRY_EXC_ERR;
    case Status::length_error: return IBV_WC_LOC_LEN_ERR;
    case Status::remote_invalid_request: return IBV_WC_REM_INV_REQ_ERR;
    case Status::remote_access_error: return IBV_WC_REM_ACCESS_ERR;
    case Status::flushed: return IBV_WC_WR_FLUSH_ERR;
    case Status::rnr_retry_exceeded: return IBV_WC_RNR_RETRY_EXC_ERR;
    case Status::protection_error: return IBV_WC_LOC_PROT_ERR;
    case Status::remote_operation_error: return IBV_WC_REM_OP_ERR;
    case Status::bad_response: return IBV_WC_BAD_RESP_ERR;
  }
  return IBV_WC_GENERAL_ERR;
}

ibv_event_type event_of(QpEvent event) {
  switch (event) {
    case QpEvent::established: return IBV_EVENT_COMM_EST;
    case QpEvent::access_error: return IBV_EVENT_QP_ACCESS_ERR;
    case QpEvent::invalid_request: return IBV_EVENT_QP_REQ_ERR;
    case QpEvent::last_receive: return IBV_EVENT_QP_LAST_WQE_REACHED;
  }
  return IBV_EVENT_QP_FATAL;
}

/// Until it has an address, a queue pair may be on any lane that works.
Priority some_priority(const Subnet& subnet) {
  for (std::size_t number = 0; number < subnet.classes.sl_to_vl.size(); ++number) {
    if (subnet.carries(static_cast<Priority>(number))) return static_cast<Priority>(number);
  }
  throw Refusal{ENETDOWN};
}

}  // namespace

ProgramQp::ProgramQp(VerbsPort& port, Process& process, ibv_qp_type type, Domain domain,
                     std::optional<Srqn> shared_receives)
    : port_(port),
      process_(process),
      settings_{.service = service_of(type),
                .priority = some_priority(port.subnet),
                .domain = domain,
                .shared_receives = shared_receives,
                .route_header_room = true},
      number_(port.nic.create_qp(settings_, *this)) {}

ProgramQp::~ProgramQp() {
  for (const Address& group : groups_) port_.nic.detach_multicast(number_, group);
  port_.nic.destroy_qp(number_);
}

ibv_qp_state ProgramQp::state() const {
  return port_.nic.failed(number_) ? IBV_QPS_ERR : attributes_.qp_state;
}

void ProgramQp::modify(const ibv_qp_attr& changes, int mask) {
  const ibv_qp_state from = state();
  const ibv_qp_state to = (mask & IBV_QP_STATE) != 0 ? changes.qp_state : from;
  if (to == IBV_QPS_SQD) throw Refusal{EOPNOTSUPP, "ibv_modify_qp to IBV_QPS_SQD"};
  if ((mask & (IBV_QP_ALT_PATH | IBV_QP_RATE_LIMIT)) != 0) {
    throw Refusal{EOPNOTSUPP, "ibv_modify_qp with an alternate path or a rate limit"};
  }
  const std::optional<Transition> rule = transition(settings_.service, from, to);
  if (!rule || (mask & rule->needed) != rule->needed ||
      (mask & ~(IBV_QP_STATE | rule->needed | rule->allowed)) != 0 ||
      ((mask & IBV_QP_CUR_STATE) != 0 && changes.cur_qp_state != from)) {
    throw Refusal{EINVAL};
  }

  if (to != IBV_QPS_RESET && to != IBV_QPS_ERR) {
    ibv_qp_attr next = merged(attributes_, changes, mask);
    next.qp_state = to;
    settings_ = settings_for(next, peer_);
    attributes_ = next;
    port_.nic.modify_qp(number_, settings_);
  }
  if (to != from) enter(to);
}

QpSettings ProgramQp::settings_for(const ibv_qp_attr& attributes, Address& peer) const {
  QpSettings settings = settings_;
  settings.access = access_of(attributes.qp_access_flags | IBV_ACCESS_LOCAL_WRITE);
  settings.queue_key = attributes.qkey;
  if (settings.service == Service::ud || attributes.qp_state == IBV_QPS_INIT) return settings;

  const Path route = port_.route(attributes.ah_attr);
  TransportSettings& transport = settings.transport.emplace(port_.nic.transport());
  if (route.address.multicast() || attributes.path_mtu < IBV_MTU_256 ||
      size_of(attributes.path_mtu) > transport.mtu) {
    throw Refusal{EINVAL};
  }
  peer = route.address;
  settings.priority = route.priority;
  transport.mtu = size_of(attributes.path_mtu);
  transport.ack_timeout = Time{attributes.timeout == 0 ? 0 : 4'096'000LL << attributes.timeout};
  transport.retries = attributes.retry_cnt;
  transport.rnr_timer = attributes.min_rnr_timer;
  transport.rnr_retries = attributes.rnr_retry;
  if (attributes.rnr_retry == unlimited_rnr_retries) transport.rnr_retries.reset();
  transport.outstanding_reads = std::max<unsigned>(attributes.max_rd_atomic, 1);
  transport.served_reads = std::max<unsigned>(attributes.max_dest_rd_atomic, 1);
  return settings;
}

void ProgramQp::enter(ibv_qp_state next) {
  Verbs& nic = port_.nic;
  for (const ReceiveRequest& request : std::exchange(early_receives_, {})) {
    nic.post_receive(number_, request);
  }
  if (next == IBV_QPS_RESET) {
    nic.reset_qp(number_);
    attributes_ = {};
    outstanding_.clear();
  } else if (next == IBV_QPS_ERR) {
    nic.fail_qp(number_);
  } else if (settings_.service == Service::ud) {
    return;
  } else if (next == IBV_QPS_RTR) {
    nic.ready_to_receive(number_, {peer_, Qpn{attributes_.dest_qp_num}}, Psn{attributes_.rq_psn});
  } else if (next == IBV_QPS_RTS) {
    nic.ready_to_send(number_, Psn{attributes_.sq_psn});
  }
}

ibv_qp_attr ProgramQp::query() const {
  ibv_qp_attr attributes = attributes_;
  attributes.qp_state = attributes.cur_qp_state = state();
  if (settings_.service == Service::ud) attributes.path_mtu = port_.describe().port.active_mtu;
  return attributes;
}

void ProgramQp::set_membership(const Address& group, bool member) {
  if (settings_.service != Service::ud) throw Refusal{EINVAL};
  if (!member) {
    if (groups_.erase(group) == 0) throw Refusal{EINVAL};
    port_.nic.detach_multicast(number_, group);
  } else if (groups_.insert(group).second) {
    port_.nic.attach_multicast(number_, group);
  }
}

void ProgramQp::post(const uverbs::Send& send, MessageView data, bool more) {
  // Another thread has reset it since the library looked.
  if (state() != IBV_QPS_RTS && state() != IBV_QPS_ERR) return;
  const auto flag = [&](unsigned bit) { return (send.flags & bit) != 0; };
  const Verb verb = uverbs::verbs_by_opcode.at(send.opcode);
  SendRequest request{.id = send.id,
                      .verb = verb,
                      .remote = {MemoryKey{send.remote_key}, send.remote_address},
                      .immediate = be32toh(send.immediate),
                      .swap_or_add = verb == Verb::compare_swap ? send.swap : send.compare_or_add,
                      .compare = verb == Verb::compare_swap ? send.compare_or_add : 0,
                      .fence = flag(IBV_SEND_FENCE),
                      .signalled = flag(IBV_SEND_SIGNALED),
                      .solicited = flag(IBV_SEND_SOLICITED)};
  request.more = more;
  if (flag(IBV_SEND_INLINE)) {
    request.inline_data.emplace(data.begin(), data.end());
    request.size = Bytes{data.size()};
  } else {
    set_buffer(request, data);
  }
  if (!supports(settings_.service, verb) ||
      (is_atomic(verb) && request.size != Bytes{atomic_size}) ||
      (request.inline_data && is_fetch(verb))) {
    throw Refusal{EINVAL};
  }

  Path route{peer_, settings_.priority};
  if (settings_.service == Service::ud) {
    route = port_.route(send.route);
    request.destination = {route.address, Qpn{send.remote_qp & largest_qpn}};
    request.priority = route.priority;
    request.queue_key = (send.queue_key & own_queue_key) != 0 ? attributes_.qkey : send.queue_key;
  }
  outstanding_.push_back({.source = port_.host,
                          .destination = port_.host_at(route.address),
                          .service = settings_.service,
                          .verb = verb,
                          .priority = route.priority,
                          .size = is_atomic(verb) ? Bytes{} : request.size,
                          .start = now()});
  port_.nic.post_send(number_, request);
}

void ProgramQp::post(const ReceiveRequest& request) {
  if (settings_.shared_receives) throw Refusal{EINVAL};
  if (state() == IBV_QPS_INIT && settings_.service == Service::ud) {
    early_receives_.push_back(request);
  } else if (state() != IBV_QPS_RESET) {
    port_.nic.post_receive(number_, request);
  }
}

void ProgramQp::record(const Completion& completion) {
  MessageRecord& message = outstanding_.front();
  message.status = completion.status;
  message.finish = now();
  message.qp = completion.qp;
  message.serial = completion.serial;
  port_.observer.completed(message);
  outstanding_.pop_front();
}

void ProgramQp::report(const Completion& completion, ibv_wc_opcode opcode) {
  const bool receive = (opcode & IBV_WC_RECV) != 0;
  uverbs::Completed completed{{.wr_id = completion.id,
                               .status = status_of(completion.status),
                               .opcode = opcode,
                               .byte_len = static_cast<std::uint32_t>(completion.size.count)},
                              now(),
                              completion.serial,
                              receive && completion.solicited};
  ibv_wc& entry = completed.completion;
  entry.qp_num = index(number_);
  if (receive && completion.status == Status::success) {
    entry.imm_data = htobe32(completion.immediate.value_or(0));
    entry.wc_flags = (completion.immediate ? IBV_WC_WITH_IMM : 0) |
                     (completion.has_route_header ? IBV_WC_GRH : 0);
    entry.src_qp = index(completion.source.qp);
    entry.slid = port_.lid_of(completion.source.address);
    entry.sl = index(completion.priority);
  }
  process_.notify(Library::verbs, message_of(uverbs::Completed::notice, completed));
}

void ProgramQp::send_completed(const Completion& completion) {
  record(completion);
  report(completion, opcode_of(completion.verb));
}

void ProgramQp::send_retired(const Completion& completion) {
  record(completion);
  // A program may spin on the buffer of an unsignalled READ.
  if (is_fetch(completion.verb)) process_.landed();
}

void ProgramQp::receive_completed(const Completion& completion) {
  if (completion.status == Status::success) {
    const Bytes header = settings_.service == Service::ud ? route_header_size : Bytes{};
    port_.observer.received(port_.host, completion.size - header);
  }
  report(completion,
         completion.verb == Verb::write_immediate ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
}

void ProgramQp::write_landed(Qpn /*qp*/, std::uint64_t /*address*/) { process_.landed(); }

void ProgramQp::happened(Qpn qp, QpEvent event) {
  const uverbs::Happened notice{event_of(event), static_cast<std::uint32_t>(qp)};
  process_.notify(Library::verbs, message_of(uverbs::Happened::notice, notice));
}

}  // namespace weir
