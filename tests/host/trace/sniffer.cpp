#include "sniffer.hpp"

#include <algorithm>
#include <cstdlib>

#include "weir/wire/big_endian.hpp"

namespace weir::test {

Octets packet(const Path& path, unsigned opcode, std::uint32_t psn, std::size_t payload,
              Transport more) {
  const auto address = [&](unsigned host) {
    return host == everyone ? all_hosts_address(path.encapsulation)
                            : host_address(path.encapsulation, HostId{host});
  };
  more.opcode = static_cast<Opcode>(opcode);
  more.destination_qp = Qpn{path.qp};
  more.psn = Psn{psn};
  Octets frame;
  const Packet headers =
      encode({path.encapsulation, address(path.from), address(path.to)}, more, payload, frame);
  seal(headers, frame);
  return frame;
}

Octets numbered(Octets frame, std::uint16_t identification) {
  store_field<2>(frame, 18, identification);
  if (const auto headers = decode(LinkType::roce, frame)) seal(*headers, frame);
  return frame;
}

Sniffer& Sniffer::see(const std::vector<Octets>& frames) {
  for (const Octets& frame : frames) {
    see(entries.empty() ? Nanoseconds{} : entries.back().time + std::chrono::microseconds{1},
        frame);
  }
  return *this;
}

Sniffer& Sniffer::see(Nanoseconds time, const Octets& frame) {
  entries.push_back({time, frame});
  return *this;
}

Octets Sniffer::file() const {
  Octets bytes;
  const auto put = [&](std::initializer_list<std::uint64_t> words, unsigned size = 4) {
    for (const std::uint64_t word : words) {
      for (unsigned i = 0; i < size; ++i)
        bytes.push_back(word >> 8 * (big_endian ? size - 1 - i : i));
    }
  };
  put({0xA1B23C4D});
  put({2, 4}, 2);
  put({0, 0, 65535, link_type});
  for (const Entry& entry : entries) {
    const std::uint64_t stamp = (clock + entry.time).count();
    const std::size_t size = std::min(entry.bytes.size(), snap_length);
    // As some mirror ports do, this gives the cut length as the length on the wire too.
    put({stamp / std::nano::den, stamp % std::nano::den, size, size});
    bytes.insert(bytes.end(), entry.bytes.begin(), entry.bytes.begin() + size);
  }
  return bytes;
}

Trace Sniffer::load() const { return load_files({file()}); }

Trace load_files(const std::vector<Octets>& files) {
  std::vector<CaptureSource> sources;
  sources.reserve(files.size());
  for (const Octets& file : files) sources.push_back({std::string(1, 'a' + sources.size()), file});
  return load_trace(sources);
}

Trace trace_of(const std::vector<Octets>& frames) { return Sniffer{}.see(frames).load(); }

Sizes message_sizes(const Trace& trace) {
  Sizes sizes;
  for (const TraceMessage& message : trace.messages) sizes.push_back(message.size.count);
  return sizes;
}

bool warns_of(const Trace& trace, const std::string& words) {
  return std::ranges::any_of(trace.warnings, [&](const std::string& warning) {
    return warning.find(words) != std::string::npos;
  });
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "weir-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path = name;
}

}  // namespace weir::test
