#pragma once

#include "ptxres/model/launch_record.h"
#include "ptxres/support/io/pieces.h"

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

/// Profilers' files. Each is read as a stream, in memory that grows only with its distinct
/// launches.
namespace ptxres {

/// Whether a text that starts so is Nsight Compute's CSV, or a trace of PyTorch or JAX.
bool is_profile(std::string_view head);

/// Any of those, gzipped or not. Throws a located error if it is none, or is damaged.
std::vector<Recording> read_profile(const std::string& name, Pieces bytes);

bool has_ncu_header(std::string_view text);
std::vector<Recording> read_ncu_csv(const std::string& name, const Pieces& text);
std::vector<Recording> read_trace(const std::string& name, const Pieces& text);

/// Adds up the launches that are alike, and keeps them in the order of their first.
class LaunchTally {
public:
  void add(Recording recording);
  std::vector<Recording> take() { return std::move(recordings_); }

private:
  std::vector<Recording> recordings_;
  std::map<std::pair<std::string, std::vector<std::optional<std::uint64_t>>>, std::size_t> index_;
};

/// A block from the first three numbers of `(128, 1, 1)` or the like; nothing if it has fewer.
std::optional<Block> block_in_text(std::string_view text);

} // namespace ptxres
