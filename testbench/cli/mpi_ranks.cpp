// Every call to MPI. One that fails ends all ranks, with Open MPI's own message.
#include "weir/cli/mpi_ranks.hpp"

#define OMPI_SKIP_MPICXX
#include <fmt/core.h>
#include <mpi.h>

#include <chrono>
#include <climits>
#include <cstdlib>
#include <thread>

#include "weir/wire/input_error.hpp"

namespace weir {
namespace {

enum MpiTag { working, leaving };

constexpr const char* ranks_variable = "OMPI_COMM_WORLD_SIZE";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// MPI's own waits spin, which would take a core for as long as rank 0 builds hardware or waits for
/// a live program. This naps for a small part of the time that it has waited.
template <typename Done>
void wait_until(const Done& done) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 1ms)
      std::this_thread::sleep_for(std::min<decltype(waited / 64)>(waited / 64, 1ms));
  }
}

}  // namespace

std::unique_ptr<MpiRanks> MpiRanks::join() {
  const std::string_view all = variable(ranks_variable);
  if (all.empty() || all == "1") return nullptr;
  // On one machine, looking for network hardware would take longer than many a run.
  if (all == variable("OMPI_COMM_WORLD_LOCAL_SIZE")) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self,vader", 0);
  }
  int own = 0, count = 0, threads = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threads);
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  // A weir that this one starts, as `weir sweep` does, is no rank.
  unsetenv(ranks_variable);
  return std::unique_ptr<MpiRanks>(new MpiRanks(own, count));
}

void MpiRanks::trade(int tag) {
  std::vector<MPI_Request> requests;
  for (unsigned rank = 0; rank < count(); ++rank) {
    if (rank == own()) continue;
    const ByteView bytes = to(rank).bytes();
    MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, static_cast<int>(rank), tag,
              MPI_COMM_WORLD, &requests.emplace_back());
  }
  std::vector<unsigned> leavers;
  for (unsigned rank = 0; rank < count(); ++rank) {
    MPI_Status status{.MPI_TAG = tag};
    if (rank != own()) {
      int there = 0, size = 0;
      wait_until([&] {
        MPI_Iprobe(static_cast<int>(rank), MPI_ANY_TAG, MPI_COMM_WORLD, &there, &status);
        return there != 0;
      });
      MPI_Get_count(&status, MPI_BYTE, &size);
      MPI_Irecv(from(rank).refill(size).data(), size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
                MPI_COMM_WORLD, &requests.emplace_back());
    }
    if (status.MPI_TAG == leaving) leavers.push_back(rank);
  }
  wait_until([&] {
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  });

  for (const unsigned rank : leavers) {
    parted_ = true;
    const std::string error = (rank == own() ? to(rank) : from(rank)).take_text();
    if (error_ || error.empty()) continue;
    error_ = rank == 0 ? error : fmt::format("rank {}: {}", rank, error);
  }
}

void MpiRanks::transfer() {
  for (unsigned rank = 0; rank < count(); ++rank) {
    if (rank == own() || to(rank).bytes().size() <= INT_MAX) continue;
    throw InputError("over 2 GiB would cross between two ranks at once; use more ranks");
  }
  trade(working);
  if (parted_) throw InputError("the ranks were not all given the same command");
}

std::optional<std::string> MpiRanks::leave(const std::optional<std::string>& error) {
  if (!parted_) {
    for (unsigned rank = 0; rank < count(); ++rank) {
      to(rank).clear();
      to(rank).put_list(error.value_or(""));
    }
    trade(leaving);
  }
  if (!std::exchange(ended_, true)) MPI_Finalize();
  return error_ ? error_ : error;
}

}  // namespace weir
