#include "weir/trace/capture_writer.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "weir/trace/erf.hpp"
#include "weir/wire/big_endian.hpp"
#include "weir/wire/crc.hpp"
#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

constexpr int snap_length = 65535;
/// Wireshark calls a shorter flow-control record malformed.
constexpr std::size_t link_record_bytes = 64;

void make_erf_record(Time time, const Frame& frame, std::vector<std::uint8_t>& record) {
  // Rounded up, so that a reader that truncates to nanoseconds finds the time it was given.
  const auto stamp = static_cast<std::uint64_t>(
      ((static_cast<__uint128_t>(time.count()) << 32) + std::pico::den - 1) / std::pico::den);
  record.assign(erf::header_bytes, 0);
  for (std::size_t i = 0; i < erf::timestamp_bytes; ++i) record[i] = stamp >> 8 * i;

  const std::uint16_t crc = crc16(frame.bytes) ^ (frame.errored ? 0xFFFF : 0);
  record.insert(record.end(), frame.bytes.begin(), frame.bytes.end());
  record.push_back(crc & 0xFF);
  record.push_back(crc >> 8);
  if (frame.link_packet) {
    record.resize(std::max(record.size(), erf::header_bytes + link_record_bytes));
  }

  record[erf::type_offset] = frame.link_packet ? erf::infiniband_link : erf::infiniband;
  record[erf::flags_offset] = erf::varying_length;
  store_field<2>(record, erf::record_length_offset, record.size());
  store_field<2>(record, erf::wire_length_offset, record.size() - erf::header_bytes);
}

}  // namespace

CaptureWriter::CaptureWriter(const std::filesystem::path& path, LinkType link)
    : path_(path), link_(link), dumper_(nullptr, pcap_dump_close) {
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> format{
      pcap_open_dead_with_tstamp_precision(link == LinkType::roce ? DLT_EN10MB : DLT_ERF,
                                           snap_length, PCAP_TSTAMP_PRECISION_NANO),
      pcap_close};
  dumper_.reset(pcap_dump_open(format.get(), path.c_str()));
  if (!dumper_) throw InputError(fmt::format("cannot write {}", pcap_geterr(format.get())));
}

CaptureWriter::~CaptureWriter() = default;

void CaptureWriter::write(Time time, const Frame& frame) {
  using std::chrono::floor;
  if (link_ == LinkType::infiniband) make_erf_record(time, frame, record_);
  const ByteView bytes = link_ == LinkType::infiniband ? record_ : frame.bytes;
  const auto seconds = floor<std::chrono::seconds>(time);
  pcap_pkthdr header{};
  header.ts.tv_sec = seconds.count();
  header.ts.tv_usec = floor<std::chrono::nanoseconds>(time - seconds).count();
  header.caplen = header.len = bytes.size();
  pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header, bytes.data());
  if (error_ == 0 && std::ferror(pcap_dump_file(dumper_.get())) != 0) error_ = errno;
}

void CaptureWriter::check() const {
  if (error_ == 0) return;
  throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(error_)));
}

void CaptureWriter::finish() {
  if (error_ == 0 && pcap_dump_flush(dumper_.get()) != 0) error_ = errno;
  check();
}

}  // namespace weir
