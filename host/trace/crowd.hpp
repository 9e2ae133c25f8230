// The connections between two hosts, where they are too many to try each response against each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "weir/trace/connection.hpp"

namespace weir {

/// `responses` is always some of the packets that answer one queue pair, in order.
class Crowd {
 public:
  /// `members` are indices into `connections`.
  Crowd(std::span<const Record> records, std::span<const CapturedConnection> connections,
        std::span<const std::size_t> members);

  /// How many connections have the rarest PSN that `responses` name; zero if none has any.
  std::size_t rivals(std::span<const std::size_t> responses) const;

  /// A bounded number of connections that `responses` may answer, in ascending order. `peer` is the
  /// responder's queue pair, if the other direction has shown it.
  std::vector<std::size_t> shortlist(std::span<const std::size_t> responses,
                                     std::optional<Qpn> peer);

  /// From now on `connection` is offered only to the responses to `requester`.
  void give(std::size_t connection, Qpn requester);

 private:
  /// A header field's value, and a connection that has it.
  using Index = std::set<std::pair<std::uint32_t, std::size_t>>;

  /// Adds the free connections that lie nearest to `place` in `entries`, on either side.
  void add_around(Index& entries, Index::value_type place, std::vector<std::size_t>& list) const;

  std::span<const Record> records_;
  std::span<const CapturedConnection> connections_;
  Index by_psn_, by_port_, by_qp_;
  std::map<std::uint32_t, std::size_t> psn_users_;
  std::set<std::size_t> given_;
  std::map<Qpn, std::vector<std::size_t>> given_to_;
};

}  // namespace weir
