// Captures made by hand, without the writer under test.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "weir/trace/trace.hpp"
#include "weir/wire/packet.hpp"

namespace weir::test {

using Octets = std::vector<std::uint8_t>;
using Sizes = std::vector<std::uint64_t>;
using Nanoseconds = std::chrono::nanoseconds;

// Opcodes by their numbers in the specification. Add `uc` for that service.
inline constexpr unsigned send_first = 0x00, send_middle = 0x01, send_last = 0x02, send_only = 0x04,
                          write_first = 0x06, write_middle = 0x07, write_last = 0x08,
                          write_last_immediate = 0x09, write_only = 0x0A, read_request = 0x0C,
                          response_first = 0x0D, response_middle = 0x0E, response_last = 0x0F,
                          response_only = 0x10, ack = 0x11, atomic_ack = 0x12, fetch_add = 0x14,
                          send_only_invalidate = 0x17, uc = 0x20, datagram = 0x64, cnp = 0x81;
inline constexpr unsigned everyone = 1000;

/// From host to host (or to `everyone`), and the queue pair that the packets name.
struct Path {
  unsigned from = 0, to = 1, qp = 17;
  Encapsulation encapsulation = Encapsulation::roce_v2_ipv4;
};

/// `more` gives the extension headers.
Octets packet(const Path& path, unsigned opcode, std::uint32_t psn, std::size_t payload = 0,
              Transport more = {});

/// An IPv4 `frame` with another identification.
Octets numbered(Octets frame, std::uint16_t identification);

struct Sniffer {
  struct Entry {
    Nanoseconds time;
    Octets bytes;
  };

  std::uint32_t link_type = 1;
  bool big_endian = false;
  std::size_t snap_length = 65535;
  /// Added to every timestamp.
  Nanoseconds clock = std::chrono::seconds{1'700'000'000};
  std::vector<Entry> entries;

  /// Each a microsecond after the entry before.
  Sniffer& see(const std::vector<Octets>& frames);
  Sniffer& see(Nanoseconds time, const Octets& frame);
  /// A nanosecond pcap file.
  Octets file() const;
  Trace load() const;
};

/// The files are named a, b, c and so on.
Trace load_files(const std::vector<Octets>& files);
Trace trace_of(const std::vector<Octets>& frames);
Sizes message_sizes(const Trace& trace);
bool warns_of(const Trace& trace, const std::string& words);

/// A new folder that goes when this does.
struct TemporaryFolder {
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

}  // namespace weir::test
