#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "weir/results/formats.hpp"
#include "weir/results/result.hpp"

namespace weir {

/// The folder of one run's files. They grow in a hidden folder inside it, and replace those of an
/// earlier run only when all are complete. A list of what weir wrote keeps it from destroying
/// any other file. Every error is an InputError.
class OutputFolder {
 public:
  struct Extras {
    bool pcap = false, waves = false;
    /// Where the scenario was read from.
    std::string scenario_file;
  };

  /// Makes the folder and checks that the run's files can go there. The captures that `scenario`
  /// replays are kept, even if an earlier run wrote them here.
  OutputFolder(std::filesystem::path path, const Scenario& scenario, Extras extras);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Where the simulation is to write the extras.
  std::filesystem::path pcap_folder() const;
  std::filesystem::path waves_file() const;

  /// For files that need not outlast the run.
  const std::filesystem::path& scratch() const { return staging_; }

  SavedRun save(const Result& result);

 private:
  /// Paths relative to the folder.
  using Names = std::set<std::string>;

  void refuse_to_overwrite() const;
  void publish(SavedRun& saved);
  void write_list(const Names& names) const;
  bool is_input(const std::string& name) const;

  std::filesystem::path path_, staging_;
  Extras extras_;
  std::vector<std::string> inputs_;
};

}  // namespace weir
