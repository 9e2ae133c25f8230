#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "weir/wire/frame.hpp"
#include "weir/wire/units.hpp"

struct pcap_dumper;

namespace weir {

/// Writes frames as a pcap file that Wireshark decodes: Ethernet without FCS, or InfiniBand in ERF
/// records with VCRC or LPCRC.
class CaptureWriter {
 public:
  /// Throws InputError if the file cannot be made.
  CaptureWriter(const std::filesystem::path& path, LinkType link);
  ~CaptureWriter();

  /// Does not throw, since it is called from SystemC processes.
  void write(Time time, const Frame& frame);
  /// Throws InputError if anything could not be written so far.
  void check() const;
  /// Writes what is still buffered, and checks.
  void finish();

 private:
  std::filesystem::path path_;
  LinkType link_;
  std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> dumper_;
  std::vector<std::uint8_t> record_;
  int error_ = 0;
};

}  // namespace weir
