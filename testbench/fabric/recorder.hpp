#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "weir/checkers/failure_log.hpp"
#include "weir/link/channel.hpp"
#include "weir/results/result.hpp"
#include "weir/trace/capture_writer.hpp"

namespace weir {

class FaultInjector;
class Telemetry;

/// Keeps what reaches the hosts: packets, completions, and the digest of both. The digest is a sum
/// of a hash for each event, so it does not depend on the order of simultaneous ones.
class Recorder final : public WorkloadObserver {
 public:
  Recorder(FailureLog& log, const FaultInjector& faults, const Telemetry& telemetry,
           const MeasurementWindow& window, std::filesystem::path scratch)
      : log_(log),
        faults_(faults),
        telemetry_(telemetry),
        window_(window),
        messages_(std::move(scratch)) {}

  void watch(Link& link, HostId host);
  /// Opens a file, which `finish` closes.
  CaptureWriter& capture(const std::filesystem::path& file, LinkType link);
  /// Throws InputError once one could not be written.
  void check_captures() const;

  void posted(Bytes size) override;
  void completed(const MessageRecord& message) override;
  void received(HostId host, Bytes size) override;
  void violated(HostId host, const std::string& message) override;

  /// The same, but a message that fails is no failure of the run: its program is told, and decides.
  WorkloadObserver& for_programs() { return lenient_; }

  std::uint64_t packets() const { return packets_; }
  /// Closes the captures, which may throw InputError, and moves all into `result`.
  void finish(Result& result);

 private:
  struct Lenient final : WorkloadObserver {
    explicit Lenient(Recorder& strict) : recorder(strict) {}
    void completed(const MessageRecord& message) override { recorder.keep(message); }
    void received(HostId host, Bytes size) override { recorder.received(host, size); }
    void violated(HostId host, const std::string& text) override { recorder.violated(host, text); }
    Recorder& recorder;
  };

  void keep(const MessageRecord& message);
  void delivered(HostId host, LinkType link, const Flight& flight);

  Lenient lenient_{*this};
  FailureLog& log_;
  const FaultInjector& faults_;
  const Telemetry& telemetry_;
  MeasurementWindow window_;
  Posted posted_in_window_;
  std::vector<std::unique_ptr<CaptureWriter>> captures_;
  MessageLog messages_;
  std::uint64_t digest_ = 0, packets_ = 0, cnps_ = 0;
  Time last_event_{};
};

}  // namespace weir
