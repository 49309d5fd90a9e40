#pragma once

#include "ptxres/input/open.h"
#include "ptxres/support/byte_view.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ptxres {

enum class Provenance : std::uint8_t {
  /// On the command line. It must be something that ptxres reads.
  named,
  /// In a directory, where only compiled code and logs count, and nothing is ever run.
  found,
  /// In an archive.
  contained,
};

/// An item of the work list: a file, a directory, or a part of a file.
struct Member {
  Origin origin;
  Provenance provenance = Provenance::named;
  /// For a contained member: the whole file, and its own bytes.
  Buffer file;
  ByteView bytes;
  /// The archives that hold it, or name it as a thin one does.
  std::size_t depth = 0;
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
};

/// The first row of the table that matches. The last row matches anything.
const Recogniser& recognise(const Candidate& candidate);

/// `open_inputs`, for members that need not be on a disk.
Inventory open_members(const std::vector<Member>& members, const OpenOptions& options);

/// "member a.o: ", or empty for a whole file.
std::string member_prefix(const Origin& origin);

} // namespace ptxres
