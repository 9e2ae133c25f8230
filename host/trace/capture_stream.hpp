// A file's bytes, unpacked, and in a form that libpcap accepts.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>

#include "weir/trace/trace.hpp"
#include "weir/wire/text.hpp"

namespace weir {

/// The errno of a read that found gzip data to end too soon, or to be wrong.
inline constexpr int gzip_cut_short = ENODATA, gzip_damaged = EBADMSG;

[[noreturn]] void cannot_read(const CaptureSource& source, std::string_view cause);

/// Throws InputError if there is nothing to read. A gzipped file is unpacked. The interfaces of a
/// pcapng file lose their snap lengths, since libpcap insists that all are equal, and mergecap
/// keeps that of each file it merges.
InputStream open_stream(const CaptureSource& source);

/// Throws InputError if `error`, the errno of a read, says that gzip data unpacks to too much.
void check_expansion(const std::string& name, int error);

}  // namespace weir
