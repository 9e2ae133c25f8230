#pragma once

#include <filesystem>

#include "weir/wire/frame.hpp"
#include "weir/wire/units.hpp"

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
  /// Throws InputError if anything could not be written.
  void finish();
};

}  // namespace weir
