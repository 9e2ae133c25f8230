#include "weir/trace/capture_stream.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <span>

#include "weir/wire/input_error.hpp"
#include "weir/wire/quantity.hpp"

namespace weir {
namespace {

constexpr int gzip_too_large = EFBIG;

/// Follows the blocks of a pcapng file as its bytes go by, and leaves any other file alone.
class SnapLengthEraser {
 public:
  void pass(std::span<char> bytes) {
    while (pcapng_ && !bytes.empty()) {
      const std::size_t taken = place_ < snap_length_end
                                    ? take_head(bytes.front())
                                    : std::min<std::size_t>(bytes.size(), length() - place_);
      bytes = bytes.subspan(taken);
      place_ += taken;
      if (place_ >= head_.size() && place_ >= length()) place_ = 0;
    }
  }

 private:
  static constexpr std::uint32_t section_header = 0x0A0D'0D0A, interface_description = 1;
  static constexpr std::size_t snap_length_end = 16;

  std::size_t take_head(char& byte) {
    if (place_ < head_.size()) {
      head_[place_] = static_cast<std::uint8_t>(byte);
    } else if (word(0) == interface_description) {
      byte = 0;
    }
    if (place_ + 1 == head_.size()) {
      if (word(0) == section_header) big_endian_ = head_[8] == 0x1A;
      pcapng_ = begun_ || word(0) == section_header;
      begun_ = true;
    }
    return 1;
  }

  std::uint32_t word(std::size_t offset) const {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < 4; ++i)
      value = value << 8 | head_[offset + (big_endian_ ? i : 3 - i)];
    return value;
  }
  std::uint32_t length() const { return word(4); }

  /// The block's type and length, and in a section header the mark of its byte order.
  std::array<std::uint8_t, 12> head_{};
  /// Within the block.
  std::size_t place_ = 0;
  bool pcapng_ = true, begun_ = false, big_endian_ = false;
};

struct Source {
  /// zlib passes a file that is not compressed through as it is.
  gzFile file = nullptr;
  SnapLengthEraser eraser;
  std::uint64_t unpacked = 0;

  bool expands_too_much() const {
    if (unpacked <= unpacked_freely.count || gzdirect(file) != 0) return false;
    const z_off_t packed = gzoffset(file);  // A pipe has no offset.
    return packed >= 0 && unpacked > packed * most_expansion;
  }
};

ssize_t read_source(void* cookie, char* buffer, std::size_t size) {
  Source& source = *static_cast<Source*>(cookie);
  if (source.expands_too_much()) {
    errno = gzip_too_large;
    return -1;
  }
  const int count = gzread(source.file, buffer, size);
  if (count > 0) {
    source.unpacked += count;
    source.eraser.pass({buffer, static_cast<std::size_t>(count)});
    return count;
  }
  int error = Z_OK;
  gzerror(source.file, &error);
  if (error == Z_OK) return 0;
  if (error != Z_ERRNO) errno = error == Z_BUF_ERROR ? gzip_cut_short : gzip_damaged;
  return -1;
}

int close_source(void* cookie) {
  const std::unique_ptr<Source> source{static_cast<Source*>(cookie)};
  return gzclose(source->file);
}

std::FILE* open_bytes(const CaptureSource& source) {
  if (const auto& contents = source.contents) {
    if (contents->empty()) cannot_read(source, "it is empty");
    return fmemopen(const_cast<std::uint8_t*>(contents->data()), contents->size(), "rb");
  }
  if (std::error_code ignored; std::filesystem::is_directory(source.name, ignored)) {
    cannot_read(source, "it is a directory; name the captures or traces in it");
  }
  // Standard input cannot be opened anew if it is a socket, or another user's pipe.
  gzFile file = source.name == standard_input ? gzdopen(dup(STDIN_FILENO), "rb")
                                              : gzopen(source.name.c_str(), "rb");
  if (file == nullptr) return nullptr;
  return fopencookie(new Source{file}, "rb", {.read = read_source, .close = close_source});
}

}  // namespace

void cannot_read(const CaptureSource& source, std::string_view cause) {
  throw InputError(fmt::format("cannot read {}: {}", source.name, cause));
}

InputStream open_stream(const CaptureSource& source) {
  InputStream stream{open_bytes(source), std::fclose};
  if (!stream) cannot_read(source, std::strerror(errno));
  const int first = std::fgetc(stream.get());
  if (first == EOF && std::feof(stream.get()) != 0) cannot_read(source, "it is empty");
  std::ungetc(first, stream.get());
  return stream;
}

void check_expansion(const std::string& name, int error) {
  if (error != gzip_too_large) return;
  throw InputError(
      fmt::format("cannot read {}: it unpacks to over {} and over {} times its size. If that is "
                  "right, unpack it first, or pipe it through zcat",
                  name, pretty(unpacked_freely), most_expansion));
}

}  // namespace weir
