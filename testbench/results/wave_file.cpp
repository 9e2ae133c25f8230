#include "weir/results/wave_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "weir/wire/big_endian.hpp"
#include "weir/wire/input_error.hpp"
#include "weir/wire/text.hpp"

namespace weir {

void expect_room_for_waves() {
  constexpr off_t room = 8 << 20;
  const InputStream trial{std::tmpfile(), std::fclose};
  const int error = trial ? posix_fallocate(fileno(trial.get()), 0, room) : errno;
  if (error == 0) return;
  throw InputError(fmt::format("cannot write the temporary files of --waves in {}: {}", P_tmpdir,
                               std::strerror(error)));
}

/// A block is its type and then its length, which counts itself. The hierarchy's comes last.
void expect_whole_waves(const std::filesystem::path& file) {
  constexpr std::uint8_t hierarchy = 6, large_hierarchy = 7;
  std::ifstream stream{file, std::ios::binary};
  std::array<std::uint8_t, 9> head{};
  for (std::uint64_t left = file_size(file);
       stream.read(reinterpret_cast<char*>(head.data()), head.size());) {
    const auto length = load_field<8>(head, 1);
    if (length < 8 || length >= left) break;
    left -= 1 + length;
    if (left == 0 && (head[0] == hierarchy || head[0] == large_hierarchy)) return;
    stream.seekg(-static_cast<std::streamoff>(left), std::ios::end);
  }
  throw InputError(
      fmt::format("cannot write {}: it came out cut short, as on a full disk", file.string()));
}

}  // namespace weir
