// From the lines of verbs traces to a script.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "weir/trace/script.hpp"

namespace weir {

/// What one header and the lines after it hold. Hosts are places in the builder's list of names.
struct TracePart {
  /// Host, queue pair, and the same of its peer.
  using Ends = std::tuple<std::size_t, std::uint32_t, std::size_t, std::uint32_t>;

  struct Declared {
    QpLine line;
    /// A queue pair that is declared again has new flows.
    std::size_t serial = 0;
  };
  /// A stream in the making.
  struct Draft {
    ScriptStream stream;
    /// Its first and last post, and the last of its recorded completions.
    Stamp first = 0, last = 0, end = 0;
    /// Its think times added up.
    Time thought{};
    std::map<std::uint32_t, Declared> qps;
    std::map<std::tuple<std::uint32_t, std::optional<std::size_t>, std::size_t, std::uint32_t,
                        Service, std::array<int, 3>>,
             std::size_t>
        flows;
    std::map<std::tuple<Seen, std::uint32_t, std::optional<std::size_t>>, std::size_t> counters;
    /// By queue pair and destination, and under no destination for all of them.
    std::map<std::pair<std::uint32_t, std::optional<std::size_t>>, std::uint64_t> posted;
  };

  std::string file;
  HeaderLine header;
  /// By host.
  std::map<std::size_t, Draft> drafts;
  /// Where its time begins: its `start`, or else its first request.
  std::optional<Stamp> origin;
  /// When each pair was first connected.
  std::map<Ends, Stamp> connected;
  /// Of what its lines mean, however they were spelt. The first sets the order of parts, and a
  /// repeat has both alike.
  std::uint64_t digest = 0, details = 0;
};

class ScriptBuilder final : public TraceSink {
 public:
  /// The lines that follow are from this file, whose entry the caller may fill in.
  ScriptFile& begin_file(const std::string& name);

  void add(const HeaderLine& header) override;
  void add(const QpLine& qp) override;
  void add(const RequestLine& request) override;

  /// Throws InputError if the parts do not fit together.
  Script finish() &&;

 private:
  std::size_t host(const std::string& name);
  std::optional<std::size_t> host_or_all(const std::string& name);
  TracePart::Draft& draft_of(const std::string& source);
  std::size_t flow_of(TracePart::Draft& draft, const RequestLine& request);
  Time date(TracePart::Draft& draft, const RequestLine& request);
  ScriptWait wait_of(TracePart::Draft& draft, const RequestLine& request, const WaitLine& line);

  Script script_;
  std::map<std::string, std::size_t> places_;
  std::vector<std::string> names_;
  std::deque<TracePart> parts_;
  std::size_t declarations_ = 0;
  ScriptStep step_;
};

/// Numbers the hosts, sets the parts' clocks by each other, and joins their queue pairs.
void join_parts(std::deque<TracePart>& parts, const std::vector<std::string>& names,
                Script& script);

}  // namespace weir
