// A capture's bytes, in a form that libpcap accepts.
#pragma once

#include <cstdio>
#include <string>

namespace weir {

/// Opens a file for reading, or returns null and sets errno. A gzipped file is unpacked. The
/// interfaces of a pcapng file lose their snap lengths, since libpcap insists that all are equal,
/// and mergecap keeps that of each file it merges.
std::FILE* open_capture_stream(const std::string& path);

}  // namespace weir
