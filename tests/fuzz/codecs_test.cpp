// What is written is read back the same, for any values.
#include <fmt/core.h>

#include <array>

#include "seeded.hpp"
#include "targets.hpp"
#include "weir/peers/flow_file.hpp"
#include "weir/reduction/header.hpp"
#include "weir/scenario/document.hpp"
#include "weir/tools/csv.hpp"
#include "weir/wire/flow_control.hpp"
#include "weir/wire/quantity.hpp"
#include "weir/wire/text.hpp"

namespace weir::fuzz {
namespace {

template <typename T>
T pick_field(unsigned bits) {
  return static_cast<T>(pick_below(std::uint64_t{1} << bits));
}

std::string pick_text(std::string_view letters) {
  std::string text(pick_below(12), ' ');
  for (char& c : text) c = letters[pick_below(letters.size())];
  return text;
}

const char* pick_line_end() { return std::array{"\n", "\r\n", "\r"}[pick_below(3)]; }
const char* pick_file_start() { return pick_below(2) == 0 ? "" : "\xEF\xBB\xBF"; }

Envelope pick_envelope() {
  const auto kind = pick_field<Encapsulation>(2);
  Envelope envelope{kind, host_address(kind, pick_field<HostId>(15)),
                    host_address(kind, pick_field<HostId>(15))};
  if (kind == Encapsulation::infiniband) {
    envelope.vl = pick_field<std::uint8_t>(4);
    envelope.sl = pick_field<std::uint8_t>(4);
    return envelope;
  }
  envelope.dscp = pick_field<std::uint8_t>(6);
  envelope.ecn = pick_field<Ecn>(2);
  if (pick_field<bool>(1)) envelope.vlan_tag = pick_field<std::uint16_t>(16);
  return envelope;
}

RC_GTEST_PROP(Codecs, APacketDecodesToItsHeadersAndNoBitOfItsPayloadEscapesTheIcrc, ()) {
  const Envelope envelope = pick_envelope();
  const LinkType link =
      envelope.encapsulation == Encapsulation::infiniband ? LinkType::infiniband : LinkType::roce;
  const Transport transport{.opcode = static_cast<Opcode>(pick_below(0x15)),
                            .ack_request = pick_field<bool>(1),
                            .destination_qp = pick_field<Qpn>(24),
                            .psn = pick_field<Psn>(24),
                            .address = pick_field<std::uint64_t>(63),
                            .length = pick_field<std::uint32_t>(32),
                            .msn = pick_field<std::uint32_t>(24),
                            .immediate = pick_field<std::uint32_t>(32)};
  const std::size_t size = 1 + pick_below(4096);
  std::vector<std::uint8_t> frame;
  const Packet laid_out = encode(envelope, transport, size, frame);
  seal(laid_out, frame);

  const Packet packet = decode(link, frame).value();
  const auto outer = [](const Envelope& e) {
    return std::tuple{e.encapsulation, e.source, e.destination, e.vl, e.sl,
                      e.dscp,          e.ecn,    e.vlan_tag};
  };
  const auto inner = [info = describe(transport.opcode).value()](const Transport& t) {
    return std::tuple{t.opcode,
                      t.ack_request,
                      t.destination_qp,
                      t.psn,
                      info.reth || info.atomic_eth ? t.address : 0,
                      info.reth ? t.length : 0,
                      info.aeth ? t.msn : 0,
                      info.immediate ? t.immediate : 0};
  };
  RC_ASSERT((outer(packet.envelope) == outer(envelope)));
  RC_ASSERT((inner(packet.transport) == inner(transport)));
  RC_ASSERT(packet.payload_size == size);
  RC_ASSERT(icrc_good(packet, frame));
  frame[packet.payload_offset + pick_below(size)] ^= 1U << pick_below(8);
  RC_ASSERT(!icrc_good(packet, frame));
}

RC_GTEST_PROP(Codecs, FlowControlDecodesToItsFields, ()) {
  Frame frame;
  const CreditUpdate sent{pick_field<std::uint8_t>(1), pick_field<std::uint8_t>(4),
                          pick_field<std::uint16_t>(12), pick_field<std::uint16_t>(12)};
  encode(sent, frame);
  const CreditUpdate got = decode_credit_update(frame).value();
  RC_ASSERT(
      (got.op == sent.op && got.vl == sent.vl && got.fctbs == sent.fctbs && got.fccl == sent.fccl));

  PauseRequest asked{pick_field<std::uint8_t>(8)};
  for (std::uint16_t& quanta : asked.quanta) quanta = pick_field<std::uint16_t>(16);
  encode(asked, frame);
  const PauseRequest heard = decode_pause_request(frame.bytes).value();
  RC_ASSERT((heard.priorities == asked.priorities && heard.quanta == asked.quanta));
}

RC_GTEST_PROP(Codecs, AReductionHeaderDecodesToItself, ()) {
  const ReduceFormat format{pick_field<LinkType>(1), pick_field<bool>(1)};
  const ReduceHeader header{.kind = pick_field<ReduceKind>(1),
                            .group = pick_field<std::uint8_t>(8),
                            .type = static_cast<DataType>(pick_below(5)),
                            .op = static_cast<ReduceOp>(pick_below(3)),
                            .bytes = static_cast<std::uint16_t>(8 * pick_below(500)),
                            .sequence = pick_field<std::uint32_t>(32)};
  std::vector<std::uint8_t> payload(format.header_bytes() + header.bytes);
  format.encode(header, payload);
  RC_ASSERT((format.decode(payload) == header));
}

RC_GTEST_PROP(Codecs, AQuantityIsItsNumberTimesItsUnit, ()) {
  const std::uint64_t n = pick_below(std::uint64_t{1} << pick_below(32));
  const char* space = std::array{"", " ", "\u00A0"}[pick_below(3)];
  const std::string thousandths = fmt::format("{}.{:03}{}", n / 1000, n % 1000, space);
  RC_ASSERT(parse_size(thousandths + "MB").count == n * 1000);
  RC_ASSERT(parse_rate(thousandths + "Gb/s").bits_per_second == n * 1'000'000);
  RC_ASSERT((parse_time(thousandths + "\u00B5s") == std::chrono::nanoseconds{n}));
}

RC_GTEST_PROP(Codecs, LinesAreTheSameWhateverEndsThem, ()) {
  std::string clean, saved = pick_file_start();
  for (std::size_t lines = pick_below(20); lines > 0; --lines) {
    const std::string line = pick_text("a \t#") + 'z';
    (clean += line) += '\n';
    (saved += line) += pick_line_end();
  }
  RC_ASSERT(read_text(file_of(saved)) == clean);
}

RC_GTEST_PROP(Codecs, QuotedCsvFieldsComeBackUnderAnySeparatorAndLineEnd, ()) {
  const char separator = ",;\t"[pick_below(3)];
  const char* end = pick_line_end();
  std::string text = fmt::format("{}a{}b{}", pick_file_start(), separator, end);
  std::vector<std::string> written, found;
  for (std::size_t field = 0, fields = 2 * pick_below(8); field < fields; ++field) {
    text += '"';
    for (const char c : written.emplace_back(fmt::format("<{}>", pick_text("x,;\t\"\n ")))) {
      text += c == '\n' ? end : std::string(c == '"' ? 2 : 1, c);
    }
    (text += '"') += field % 2 == 0 ? std::string{separator} : end;
  }
  for_each_row(file_of(text), [&](const CsvRow& row) {
    found.insert(found.end(), {row.text("A"), row.text("B")});
  });
  RC_ASSERT((found == written));
}

RC_GTEST_PROP(Codecs, NoTomlStringIsTakenForNesting, ()) {
  const std::string value = fmt::format("<{}{}>", pick_text("\"'\\#\n"), std::string(40, '['));
  const Document document{fmt::format("a = {}\nb = 1", toml_string(value)), "", {}};
  RC_ASSERT(document.find("a")->value.text == value);
}

RC_GTEST_PROP(Codecs, AFlowIsTheSameInHpccsFormAndInHtsims, ()) {
  const std::uint64_t from = pick_below(1000), to = pick_below(1000);
  const std::uint64_t size = 1 + pick_below(1U << 31), ns = pick_below(4'000'000'000);
  for (const std::string& text :
       {fmt::format("1\n{} {} 3 100 {} {}e-9", from, to, size, ns),
        fmt::format("Nodes 1000\nConnections 1\n{}->{} size {} start {}", from, to, size, ns)}) {
    const ListedFlow flow =
        read_flow_file({.file = file_of(text), .start_unit = Time{1000}}).list.flows.at(0);
    RC_ASSERT((index(flow.source) == from && index(flow.destination) == to &&
               flow.size.count == size && flow.start == std::chrono::nanoseconds{ns}));
  }
}

}  // namespace
}  // namespace weir::fuzz
