// The limits of docs/limits.md that hold for captures and verbs traces.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include "refusal.hpp"
#include "scratch_folder.hpp"
#include "sniffer.hpp"
#include "trace_text.hpp"

namespace weir::test {
namespace {

using testing::HasSubstr;

class TraceLimits : public InScratchFolder {
 protected:
  static std::string complaint(const std::string& lines) {
    return refusal_of([&] { script_from({plain_header + lines}); });
  }

  static std::string gzipped(const std::string& contents) {
    gzFile file = gzopen("member", "wb");
    gzwrite(file, contents.data(), contents.size());
    gzclose(file);
    return read("member");
  }
};

TEST_F(TraceLimits, ALineHasALengthAndADepth) {
  const auto nested = [](std::size_t depth) {
    return fmt::format("{{\"_\": {}{}}}", std::string(depth - 1, '['), std::string(depth - 1, ']'));
  };
  EXPECT_EQ(complaint(nested(32)), "accepted");
  EXPECT_EQ(complaint(nested(33)), "a:2: values nest at most 32 deep");
  EXPECT_EQ(complaint(nested(3 << 20)), "a:2: a line has at most 4 MiB");
}

TEST_F(TraceLimits, HostsQueuePairsAndMessagesHaveALargestNumber) {
  EXPECT_EQ(complaint(R"({"src": 49150, "dst": 0, "qp": 16777215, "bytes": "2GiB"})"), "accepted");
  EXPECT_THAT(complaint(R"({"src": 49151})"), HasSubstr("from 0 to 49150"));
  EXPECT_THAT(complaint(R"({"qp": 16777216})"), HasSubstr("from 0 to 16777215"));
  EXPECT_THAT(complaint(R"({"bytes": 2147483649})"), HasSubstr("from 0 to 2147483648"));
  std::string names;
  for (unsigned host = 0; host < 49151; ++host) names += fmt::format("\"n{}\",", host);
  EXPECT_EQ(complaint(R"({"weir_trace": 1, "hosts": [)" + names + "0]}"),
            "a:2: a trace has at most 49151 hosts");
}

TEST_F(TraceLimits, ACaptureHasALargestNumberOfHosts) {
  Sniffer sniffer;
  for (unsigned host = 0; host < 49152; host += 2) {
    sniffer.see({packet({host + everyone + 1, host + everyone + 2}, datagram, 0)});
  }
  EXPECT_THAT(refusal_of([&] { sniffer.load(); }),
              HasSubstr("there are 49152 hosts, and a trace has at most 49151"));
}

TEST_F(TraceLimits, GzipDataThatUnpacksToFarMoreThanItsSizeIsRefused) {
  const Octets capture = Sniffer{}.see({Octets(65535)}).file();
  constexpr std::size_t pcap_header = 24;
  const std::string record{capture.begin() + pcap_header, capture.end()};
  // A gzip file may be many members, one after another. These unpack to 200 MiB.
  const auto bomb = [](const std::string& head, const std::string& filler) {
    std::string file = gzipped(head);
    const std::string member = gzipped(filler);
    for (std::size_t size = 0; size < 200 << 20; size += filler.size()) file += member;
    write("bomb", file);
    return refusal_of([] { load_recording({{"bomb"}}); });
  };
  const auto named = HasSubstr("bomb: it unpacks to over 128 MiB and over 250 times its size");
  EXPECT_THAT(bomb({capture.begin(), capture.end()}, record), named);
  EXPECT_THAT(bomb(plain_header, std::string(1 << 16, ' ') + '\n'), named);

  std::string varied = record;
  for (std::size_t i = 0; i < 1000; ++i) varied[100 + i] = static_cast<char>(i * i / 7);
  EXPECT_EQ(bomb({capture.begin(), capture.end()}, varied), "accepted");
}

}  // namespace
}  // namespace weir::test
