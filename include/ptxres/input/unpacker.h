#pragma once

#include "ptxres/input/member.h"
#include "ptxres/support/io/container.h"

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ptxres {

/// Reads a container as the folder that it holds: `a.zip/lib/b.o`. It gives the units a batch at a
/// time, so that only a few members are in memory at once.
class Unpacker {
public:
  Unpacker(const ContainerUnit& unit, OpenOptions options);

  /// Empty at the end. Damage and limits become findings, and no unit is a container.
  std::vector<Unit> next_batch();

private:
  struct Level {
    explicit Level(ContainerUnit opened) : unit(std::move(opened)), reader(unit.file) {}

    ContainerUnit unit;
    ContainerReader reader;
    /// How many files each set of siblings has, counted when the first is met.
    std::optional<std::map<std::string, std::size_t>> set_sizes;
    /// The sets that still lack a file.
    std::map<std::string, PackedFiles> waiting;
  };

  void read_entry(Level& level);
  Buffer read_content(Level& level, const Member& member, std::uint64_t claimed_size);
  void open_files(const ContainerUnit& container, PackedFiles files);
  /// Ends all reading.
  [[noreturn]] void refuse(const std::string& why);

  OpenOptions options_;
  std::string path_;
  std::uint64_t most_bytes_;
  /// The container, and those inside it that are being read.
  std::deque<Level> levels_;
  bool is_refused_ = false;
  std::set<std::string> claims_;
  std::vector<Unit> batch_;
  std::uint64_t members_ = 0;
  std::uint64_t bytes_ = 0;
};

} // namespace ptxres
