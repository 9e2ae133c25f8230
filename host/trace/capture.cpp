#include "weir/trace/capture.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "weir/trace/link_layer.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using Reader = std::unique_ptr<pcap_t, decltype(&pcap_close)>;

constexpr Timestamp longest_span = std::chrono::nanoseconds{longest_trace}.count();

[[noreturn]] void refuse_format(const CaptureSource& source, std::string_view cause) {
  cannot_read(source,
              fmt::format("it is not a pcap or pcapng file that libpcap accepts ({}), nor a "
                          "verbs trace in UTF-8. If Wireshark opens it, convert it with: "
                          "editcap -F nsecpcap IN OUT",
                          cause));
}

/// Such a file is sound, and to use it only up to that interface would lose packets.
void check_one_link_type(const CaptureSource& source, std::string_view libpcap_error) {
  if (!libpcap_error.starts_with("an interface has a type")) return;
  cannot_read(source,
              "its interfaces have different link types, and libpcap reads one to a file. Take "
              "one out, as for Ethernet with: tshark -r IN -Y frame.interface_id==0 -w - | "
              "editcap -F nsecpcap -T ether - OUT");
}

/// No capture begins with the first byte of any of these.
void check_not_packed(const CaptureSource& source, std::FILE* file) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> packers{
      {{"\3757zXZ", "xz"},
       {"BZh", "bzip2"},
       {"\x28\xB5\x2F\xFD", "zstd"},
       {"\x04\x22\x4D\x18", "lz4"}}};
  const char first = static_cast<char>(std::ungetc(std::fgetc(file), file));
  for (const auto& [magic, program] : packers) {
    if (first != magic.front()) continue;
    std::string head(magic.size(), '\0');
    head.resize(std::fread(head.data(), 1, head.size(), file));
    if (head != magic) refuse_format(source, "unknown file format");
    cannot_read(source, fmt::format("it is packed with {0}, and weir unpacks only gzip. Unpack it "
                                    "first, or pipe it through {0} -dc",
                                    program));
  }
}

Reader open_reader(const CaptureSource& source, InputStream stream) {
  check_not_packed(source, stream.get());
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  std::FILE* file = stream.release();
  Reader reader{
      pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, error.data()),
      pcap_close};
  if (!reader) {
    std::fclose(file);
    refuse_format(source, error.data());
  }
  return reader;
}

Timestamp stamp_of(const Reader& reader, const pcap_pkthdr& header) {
  // The seconds of a classic file are unsigned, but libpcap extends their sign.
  const bool classic = pcap_major_version(reader.get()) == PCAP_VERSION_MAJOR;
  const Timestamp seconds =
      classic ? static_cast<std::uint32_t>(header.ts.tv_sec) : header.ts.tv_sec;
  return seconds * std::nano::den + header.ts.tv_usec;
}

/// Returns whether the frame became a record.
bool add_frame(const CapturedFrame& frame, Capture& capture) {
  if (frame.link_packet || !claims_rdma(frame.link, frame.bytes)) {
    ++capture.other_frames;
    capture.credit_packets += frame.link_packet;
    if (frame.link == LinkType::roce) {
      const bool whole_link = is_link_pause(frame.bytes);
      capture.link_pauses += whole_link;
      capture.pause_frames += whole_link || decode_pause_request(frame.bytes);
    }
    return false;
  }
  const auto packet = decode(frame.link, frame.bytes);
  if (!packet || packet->envelope.source.multicast()) {
    ++capture.unreadable_frames;
    return false;
  }
  const ByteView kept = frame.bytes.first(std::min(frame.bytes.size(), packet->length));
  Record record{.bytes = {kept.begin(), kept.end()}, .packet = *packet};
  if (!record.cut()) record.bytes.resize(frame_size(*packet));
  capture.records.push_back(std::move(record));
  return true;
}

/// Among dates, a zero is a timestamp that the sniffer failed to take: it gets its neighbour's.
void fill_in_zeros(std::vector<Timestamp>& stamps) {
  const auto dated = std::ranges::find_if(stamps, [](Timestamp stamp) { return stamp != 0; });
  if (dated == stamps.end() || *dated <= longest_span) return;
  Timestamp previous = *dated;
  for (Timestamp& stamp : stamps) {
    if (stamp == 0) stamp = previous;
    previous = stamp;
  }
}

}  // namespace

Time checked_span(Timestamp span, const std::string& subject) {
  if (span > longest_span) {
    throw InputError(fmt::format(
        "the RDMA packets of {} span {:.1f} hours, and a trace may last {}. Check the timestamps, "
        "or select a part with editcap -A and -B",
        subject, static_cast<double>(span) / 3600e9, longest_trace.count()));
  }
  return std::chrono::nanoseconds{static_cast<std::int64_t>(span)};
}

Capture read_capture(const CaptureSource& source, InputStream stream) {
  const Reader reader = open_reader(source, std::move(stream));
  const int link_type = pcap_datalink(reader.get());
  Capture capture{.file = {source.name, pcap_datalink_val_to_description_or_dlt(link_type)}};
  const Unwrapper unwrap = unwrapper_for(link_type);
  if (unwrap == nullptr) {
    cannot_read(source,
                fmt::format("its link type is {}, and weir reads Ethernet, ERF, InfiniBand, "
                            "Linux cooked and raw IP",
                            capture.file.link_type));
  }

  std::vector<Timestamp> stamps;
  std::vector<std::uint8_t> scratch;
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* data = nullptr;
  int status = 0;
  while ((status = pcap_next_ex(reader.get(), &header, &data)) == 1) {
    ++capture.file.frames;
    const CapturedFrame frame = as_first_sent(unwrap({data, header->caplen}, scratch), scratch);
    if (add_frame(frame, capture)) {
      stamps.push_back(frame.timestamp ? *frame.timestamp : stamp_of(reader, *header));
    } else if (capture.records.empty()) {
      ++capture.kinds[kind_of_frame(frame)];
    }
  }
  if (status == PCAP_ERROR) {
    const int error = std::ferror(pcap_file(reader.get())) != 0 ? errno : 0;
    check_expansion(source.name, error);
    check_one_link_type(source, pcap_geterr(reader.get()));
    const bool truncated = std::feof(pcap_file(reader.get())) != 0 || error == gzip_cut_short;
    if (!truncated && capture.file.frames == 0) refuse_format(source, pcap_geterr(reader.get()));
    capture.file.damage = truncated ? "is truncated: it ends in the middle of a packet"
                                    : fmt::format("is damaged ({})", pcap_geterr(reader.get()));
  }

  if (stamps.empty()) return capture;
  fill_in_zeros(stamps);
  const auto [earliest, latest] = std::ranges::minmax(stamps);
  checked_span(latest - earliest, source.name);
  capture.epoch = earliest;
  for (std::size_t i = 0; i < stamps.size(); ++i) {
    capture.records[i].time = checked_span(stamps[i] - earliest, source.name);
  }
  return capture;
}

}  // namespace weir
