#include "weir/trace/crowd.hpp"

#include <algorithm>
#include <iterator>

namespace weir {
namespace {

constexpr std::size_t neighbours = 4;

}  // namespace

Crowd::Crowd(std::span<const Record> records, std::span<const CapturedConnection> connections,
             std::span<const std::size_t> members)
    : records_(records), connections_(connections) {
  for (const std::size_t member : members) {
    const Record& first = records[connections[member].requests.front().packet];
    by_port_.emplace(first.packet.envelope.udp_source, member);
    by_qp_.emplace(index(first.transport().destination_qp), member);
    for (const Step& request : connections[member].requests) {
      const std::uint32_t psn = records[request.packet].transport().psn.value();
      psn_users_[psn] += by_psn_.emplace(psn, member).second;
    }
  }
}

std::size_t Crowd::rivals(std::span<const std::size_t> responses) const {
  std::size_t fewest = 0;
  for (const std::size_t packet : responses) {
    const auto users = psn_users_.find(records_[packet].transport().psn.value());
    if (users != psn_users_.end() && (fewest == 0 || users->second < fewest)) {
      fewest = users->second;
    }
  }
  return fewest;
}

std::vector<std::size_t> Crowd::shortlist(std::span<const std::size_t> responses,
                                          std::optional<Qpn> peer) {
  const Record& first = records_[responses.front()];
  const std::vector<std::size_t>& own = given_to_[first.transport().destination_qp];
  std::vector<std::size_t> list(own.end() - std::min(own.size(), neighbours), own.end());

  // Of those that share a value, the first to begin, and the last to begin before the responses.
  const std::size_t begun =
      std::ranges::partition_point(connections_,
                                   [&](const CapturedConnection& connection) {
                                     return connection.requests.front().packet < responses.front();
                                   }) -
      connections_.begin();
  const auto add = [&](Index& entries, std::uint32_t value) {
    add_around(entries, {value, 0}, list);
    add_around(entries, {value, begun}, list);
  };
  if (peer) add(by_qp_, index(*peer));
  add(by_port_, first.packet.envelope.udp_source);
  for (const std::size_t packet : responses) add(by_psn_, records_[packet].transport().psn.value());

  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
  return list;
}

void Crowd::give(std::size_t connection, Qpn requester) {
  if (given_.insert(connection).second) given_to_[requester].push_back(connection);
}

void Crowd::add_around(Index& entries, Index::value_type place,
                       std::vector<std::size_t>& list) const {
  // Those that were given away are erased as they are met, so that none is passed over twice.
  auto above = entries.lower_bound(place);
  for (std::size_t found = 0; found < neighbours && above != entries.end();) {
    if (given_.contains(above->second)) {
      above = entries.erase(above);
    } else {
      list.push_back((above++)->second);
      ++found;
    }
  }
  auto below = entries.lower_bound(place);
  for (std::size_t found = 0; found < neighbours && below != entries.begin();) {
    if (given_.contains(std::prev(below)->second)) {
      entries.erase(std::prev(below));
    } else {
      list.push_back((--below)->second);
      ++found;
    }
  }
}

}  // namespace weir
