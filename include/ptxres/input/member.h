#pragma once

#include "ptxres/input/open.h"
#include "ptxres/support/byte_view.h"

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

enum class Provenance : std::uint8_t {
  /// On the command line. It must be something that ptxres reads.
  named,
  /// In a directory or a container, where only compiled code and logs count, and nothing is ever
  /// run.
  found,
  /// In an `ar` archive.
  contained,
};

/// A member's format is told from this much of it.
inline constexpr std::size_t head_bytes = 65536;

/// Files from a container, by their paths.
using PackedFiles = std::map<std::string, Buffer>;

/// An item of the work list: a file, a directory, or a part of a file.
struct Member {
  Origin origin;
  Provenance provenance = Provenance::named;
  /// For a contained member: the whole file, and its own bytes.
  Buffer file;
  ByteView bytes;
  /// The archives and containers that hold it, or name it as a thin archive does.
  std::size_t depth = 0;
  /// Whether `--source` takes it, or something that holds it.
  bool is_chosen = false;
  /// For a file from a container: itself and its siblings.
  std::shared_ptr<const PackedFiles> packed;
};

/// A member whose start has been read.
struct Candidate {
  Member member;
  bool is_directory = false;
  /// Null for a directory or a contained member.
  std::shared_ptr<InputFile> file;
  std::string_view head;
  /// The head as UTF-8.
  std::string text;
};

/// What a recogniser makes of a candidate.
struct Opened {
  std::vector<Unit> units;
  /// What it holds or stands for. These are opened next.
  std::vector<Member> members;
  std::vector<std::string> files;
  /// Several members can lead to one thing. Of those that make the same claim, the first counts.
  std::string claim;
};

/// One format. A new one is a row in `recognisers.cpp`.
struct Recogniser {
  std::string_view format;
  bool (*matches)(const Candidate& candidate);
  /// Throws if the member cannot be opened.
  Opened (*open)(const Candidate& candidate, const OpenOptions& options);
  /// Whether it is opened even if `--source` does not match it, for the sake of other files.
  bool ignores_source_globs = false;
};

/// The first row of the table that matches. The last row matches anything.
const Recogniser& recognise(const Candidate& candidate);

/// Opens a member and all that it leads to, depth first. `root` is the input that it lies under,
/// and `claims` outlasts the call.
Inventory open_tree(const Member& first, std::string_view root, const OpenOptions& options,
                    std::set<std::string>& claims);

/// Whether more than the head is needed of a file in a container.
bool is_worth_inflating(const Member& member, std::string_view head);

/// `open_inputs`, for members that need not be on a disk.
Inventory open_members(const std::vector<Member>& members, const OpenOptions& options);

/// "member a.o: ", or empty for a whole file.
std::string member_prefix(const Origin& origin);

} // namespace ptxres
