#include "weir/trace/copies.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/crc.hpp"
#include "weir/wire/random.hpp"

namespace weir {
namespace {

/// Longer than a packet waits in a switch, and shorter than the usual retransmission time-out.
constexpr std::chrono::milliseconds mirror_window{2};
/// `tcpdump -i any` sees a packet once on each of port, bond, VLAN, bridge and so on.
constexpr std::size_t most_copies = 8;

std::uint32_t ipv4_identification(const Record& record) {
  const Packet& packet = record.packet;
  const bool ipv4 = packet.envelope.encapsulation == Encapsulation::roce_v2_ipv4;
  return ipv4 ? load_field<2>(record.bytes, packet.network_offset + 4) : 0;
}

std::size_t after_bth(const Record& record) { return record.packet.transport_offset + bth_bytes; }

/// A hash of what no switch changes, reading at most `depth` bytes beyond the BTH.
std::uint64_t identity_of(const Record& record, std::size_t depth) {
  const Transport& transport = record.transport();
  const std::size_t rest = record.packet.length - icrc_bytes - after_bth(record);
  const ByteView contents =
      ByteView{record.bytes}.subspan(after_bth(record), std::min(rest, depth));
  return hash_of(crc32(record.source().bytes), crc32(record.destination().bytes),
                 ipv4_identification(record), transport.opcode, transport.destination_qp,
                 transport.psn.value(), rest, crc32(contents));
}

/// The hosts that number their IP packets, so that a retransmission differs from its original.
std::set<Address> numbering_hosts(const Capture& capture) {
  std::map<Address, std::uint32_t> first_number;
  std::set<Address> hosts;
  for (const Record& record : capture.records) {
    const std::uint32_t number = ipv4_identification(record);
    if (number == 0) continue;
    if (first_number.try_emplace(record.source(), number).first->second != number) {
      hosts.insert(record.source());
    }
  }
  return hosts;
}

bool is_numbered(const Record& record, const std::set<Address>& numbering) {
  return ipv4_identification(record) != 0 && numbering.contains(record.source());
}

using DatagramSender = std::pair<Address, Qpn>;

DatagramSender sender_of(const Record& datagram) {
  return {datagram.source(), datagram.transport().source_qp};
}

bool is_user_datagram(const Record& record) { return record.info().deth && !record.management(); }

/// The UD queue pairs whose PSN moves on. No receiver checks it, so a sender need not count.
std::set<DatagramSender> counting_senders(const Capture& capture, std::size_t depth) {
  // Without the DETH, two queue pairs that count in step look like one, mirrored.
  constexpr std::size_t deth_bytes = 8;
  if (depth < deth_bytes) return {};
  std::map<DatagramSender, Psn> first_psn;
  std::set<DatagramSender> senders;
  for (const Record& record : capture.records) {
    if (!is_user_datagram(record)) continue;
    const Psn psn = record.transport().psn;
    if (first_psn.try_emplace(sender_of(record), psn).first->second != psn) {
      senders.insert(sender_of(record));
    }
  }
  return senders;
}

/// UC and UD never retransmit.
bool is_sent_once(const Record& record, const std::set<DatagramSender>& counting) {
  if (is_user_datagram(record)) return counting.contains(sender_of(record));
  return record.info().service == Service::uc && !record.cnp();
}

/// For each record, how many equal ones it soon follows. After `copies` of them the count begins
/// again, since the next is the packet sent anew.
std::vector<std::size_t> count_echoes(const Capture& capture, std::size_t copies) {
  struct Original {
    Time time;
    std::size_t echoes = 0;
  };
  std::vector<std::size_t> echoes;
  std::unordered_map<std::uint64_t, Original> originals;
  for (const Record& record : capture.records) {
    const auto [entry, fresh] = originals.try_emplace(record.identity, Original{record.time});
    Original& original = entry->second;
    const bool soon = !fresh && abs(record.time - original.time) <= mirror_window;
    if (!soon || ++original.echoes == copies) original = {record.time};
    echoes.push_back(original.echoes);
  }
  return echoes;
}

/// How often nine packets in ten come, from more than one host: no retransmission does that.
std::size_t copies_of_everything(const Capture& capture, const std::vector<std::size_t>& echoes) {
  constexpr std::size_t fewest_to_judge = 4;
  std::array<std::size_t, most_copies> counts{};
  std::array<std::set<Address>, most_copies> sources;
  for (std::size_t i = 0; i < echoes.size(); ++i) {
    ++counts[echoes[i]];
    if (echoes[i] > 0) sources[echoes[i]].insert(capture.records[i].source());
  }
  std::size_t copies = 1;
  while (copies < most_copies && sources[copies].size() > 1 && counts[copies] >= fewest_to_judge &&
         10 * counts[copies] >= 9 * counts[0]) {
    ++copies;
  }
  return copies;
}

}  // namespace

std::size_t identify_records(std::span<Capture> captures) {
  // Files may be cut to different lengths, and only what all of them hold can be compared.
  std::size_t depth = std::numeric_limits<std::size_t>::max();
  for (const Capture& capture : captures) {
    for (const Record& record : capture.records) {
      if (record.cut()) depth = std::min(depth, record.bytes.size() - after_bth(record));
    }
  }
  for (Capture& capture : captures) {
    for (Record& record : capture.records) record.identity = identity_of(record, depth);
  }
  return depth;
}

void drop_mirror_copies(Capture& capture, std::size_t depth) {
  const std::vector<std::size_t> echoes = count_echoes(capture, most_copies);
  const std::vector<std::size_t> mirrored =
      count_echoes(capture, copies_of_everything(capture, echoes));
  const std::set<Address> numbering = numbering_hosts(capture);
  const std::set<DatagramSender> counting = counting_senders(capture, depth);
  std::vector<Record> kept;
  kept.reserve(echoes.size());
  for (std::size_t i = 0; i < echoes.size(); ++i) {
    Record& record = capture.records[i];
    const bool unique = is_numbered(record, numbering) || is_sent_once(record, counting);
    if ((unique ? echoes : mirrored)[i] == 0) kept.push_back(std::move(record));
  }
  capture.records = std::move(kept);
}

std::uint64_t count_recurring_packets(const Capture& capture) {
  const std::set<Address> numbering = numbering_hosts(capture);
  std::unordered_set<std::uint64_t> seen;
  std::uint64_t count = 0;
  for (const Record& record : capture.records) {
    if (is_numbered(record, numbering) && !record.cnp())
      count += !seen.insert(record.identity).second;
  }
  // One retransmission in 65,536 has the number of its original.
  return count > 1 && 1000 * count >= seen.size() ? count : 0;
}

SharedPackets find_shared_packets(std::span<const Capture> captures) {
  std::vector<std::tuple<std::uint64_t, std::size_t, std::size_t>> all;
  for (std::size_t capture = 0; capture < captures.size(); ++capture) {
    const auto& records = captures[capture].records;
    for (std::size_t i = 0; i < records.size(); ++i) {
      all.emplace_back(records[i].identity, capture, i);
    }
  }
  std::ranges::sort(all);

  SharedPackets shared;
  std::vector<Sighting> sightings;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto [identity, capture, record] = all[i];
    if (sightings.empty() || sightings.back().capture != capture) sightings.push_back({capture});
    sightings.back().records.push_back(record);
    if (i + 1 < all.size() && std::get<0>(all[i + 1]) == identity) continue;
    if (sightings.size() > 1) shared.push_back(sightings);
    sightings.clear();
  }
  return shared;
}

}  // namespace weir
