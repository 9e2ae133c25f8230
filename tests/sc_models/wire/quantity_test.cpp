#include "weir/wire/quantity.hpp"

#include <gmock/gmock.h>

#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

template <typename Parser>
std::string refusal(Parser parse, std::string_view text) {
  try {
    parse(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Quantity, ReadsOrdinarySpellingsOfAMicrosecond) {
  for (const char* text :
       {"1us", " 1 us ", "1 \u00B5s", "1\u00A0\u03BCs", "1US", "0.001ms", "1e3ns", "1e-6 s",
        "1E+6ps", "1_000 nsec", "+1.0 microsecond", ".000001s"}) {
    EXPECT_EQ(parse_time(text), 1us) << text;
  }
  EXPECT_EQ(parse_time("0"), 0us);
}

TEST(Quantity, CableCarriesASignal198MetresInAMicrosecond) {
  EXPECT_EQ(parse_delay("198m"), 1us);
  EXPECT_EQ(parse_delay("1.98 km"), 10us);
  EXPECT_EQ(parse_delay("99 metres"), 500ns);
  EXPECT_EQ(parse_delay("1m"), Time{5051});
  EXPECT_EQ(parse_delay("5ms"), 5ms);
}

TEST(Quantity, ReadsOrdinarySpellingsOfARate) {
  for (const char* text : {"100G", "100 Gb/s", "100gbps", "100GbE", "100GBPS", "100 Gbit/s",
                           "0.1Tbps", "1e11bps", "100000Mbps", "100GE", "edr", "HDR100"}) {
    EXPECT_EQ(parse_rate(text), gbps(100)) << text;
  }
}

TEST(Quantity, InfinibandNamesAreFourLanesAfterCoding) {
  EXPECT_EQ(parse_rate("SDR"), gbps(4 * 25 * 8 / 100));
  EXPECT_EQ(parse_rate("DDR"), gbps(4 * 5 * 8 / 10));
  EXPECT_EQ(parse_rate("QDR"), gbps(4 * 10 * 8 / 10));
  EXPECT_NEAR(static_cast<double>(parse_rate("FDR").bits_per_second), 4 * 14.0625e9 * 64 / 66, 1);
  EXPECT_EQ(parse_rate("HDR"), gbps(200));
  EXPECT_EQ(parse_rate("NDR"), gbps(400));
  EXPECT_EQ(parse_rate("XDR"), gbps(800));
}

TEST(Quantity, SizesAreDecimalUnlessMarkedBinary) {
  for (const char* text : {"1MB", "1mb", "1000 kB", "1000KB", "1e6", "1000000 bytes", "0.001GB"}) {
    EXPECT_EQ(parse_size(text), Bytes{1'000'000}) << text;
  }
  EXPECT_EQ(parse_size("1.5KiB"), Bytes{1536});
  EXPECT_EQ(parse_size("2 gib"), Bytes{1ULL << 31});
  EXPECT_EQ(parse_size("0"), Bytes{0});
}

TEST(Quantity, RefusesWhatIsAmbiguousAndSaysWhy) {
  EXPECT_THAT(refusal(parse_size, "1Mb"), HasSubstr("bits or bytes"));
  EXPECT_THAT(refusal(parse_size, "64K"), HasSubstr("1000 or of 1024"));
  EXPECT_THAT(refusal(parse_size, "1,500"), HasSubstr("comma"));
  EXPECT_THAT(refusal(parse_size, "12.000"), HasSubstr("thousands or decimals"));
  EXPECT_EQ(parse_size("4096.000"), Bytes{4096});
  EXPECT_THAT(refusal(parse_rate, "100GB/s"), HasSubstr("bytes or bits"));
  EXPECT_THAT(refusal(parse_rate, "100"), HasSubstr("no unit"));
  EXPECT_THAT(refusal(parse_time, "5"), HasSubstr("no unit"));
  EXPECT_THAT(refusal(parse_time, "5m"), HasSubstr("\"m\" is no unit"));
}

TEST(Quantity, RefusesWhatCannotBeHeld) {
  EXPECT_THAT(refusal(parse_time, "-1us"), HasSubstr("negative"));
  EXPECT_THAT(refusal(parse_time, "1e7s"), HasSubstr("too large"));
  EXPECT_THAT(refusal(parse_time, "1e2000000000s"), HasSubstr("too large"));
  EXPECT_THAT(refusal(parse_time, "1e-2000000000s"), HasSubstr("too small"));
  EXPECT_THAT(refusal(parse_size, "0.1KiB"), HasSubstr("whole number"));
  EXPECT_THAT(refusal(parse_size, "18446744073709551617"), HasSubstr("too many digits"));
  for (const char* text : {"", "MB", "1.2.3MB", "1 000", "1e", "nan"}) {
    EXPECT_THAT(refusal(parse_size, text), HasSubstr("write it like")) << text;
  }
}

TEST(Quantity, ExactTextParsesBackToTheSameValue) {
  for (std::uint64_t n = 0; n < (1ULL << 61); n = n * 3 + n % 7 + 1) {
    const Time time{static_cast<std::int64_t>(n)};
    EXPECT_EQ(parse_time(exact(time)), time);
    EXPECT_EQ(parse_rate(exact(Rate{n})), Rate{n});
    EXPECT_EQ(parse_size(exact(Bytes{n})), Bytes{n});
  }
  EXPECT_EQ(parse_time(exact(never)), never);
  EXPECT_EQ(exact(1500ns), "1.5us");
  EXPECT_EQ(exact(gbps(100)), "100Gbps");
  EXPECT_EQ(exact(Bytes{256 * 1024}), "256KiB");
  EXPECT_EQ(exact(Bytes{10'000'000}), "10MB");
}

TEST(Quantity, PrettyTextHasFourDigits) {
  EXPECT_EQ(pretty(608'912ns), "608.9 us");
  EXPECT_EQ(pretty(gbps(1600)), "1600 Gb/s");
  EXPECT_EQ(pretty(Bytes{7'000'000}), "7 MB");
  EXPECT_EQ(pretty(Bytes{1 << 20}), "1 MiB");
  EXPECT_EQ(pretty(Bytes{0}), "0 B");
}

}  // namespace
}  // namespace weir
