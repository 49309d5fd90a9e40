#include "ptxres/input/unpacker.h"

#include "ptxres/input/formats.h"
#include "ptxres/input/siblings.h"
#include "ptxres/support/format.h"
#include "ptxres/support/limits.h"
#include "ptxres/support/path.h"
#include "ptxres/support/text.h"

#include <utility>

namespace ptxres {
namespace {

std::string path_in(const ContainerUnit& container, std::string_view name) {
  while (consume(name, "./") || consume(name, "/")) {
  }
  return name.empty() ? container.path
                      : formatted("{}/{}", container.path, with_forward_slashes(name));
}

/// The one file in a gzip stands for the gzip itself, and keeps its path.
Member member_at(const ContainerUnit& container, const std::string& path) {
  return {.origin = {path},
          .provenance =
              path == container.path && container.is_named ? Provenance::named : Provenance::found,
          .depth = container.depth + 1,
          .is_chosen = container.is_chosen};
}

std::map<std::string, std::size_t> count_siblings(const ContainerUnit& container) {
  std::map<std::string, std::size_t> sizes;
  ContainerReader reader(container.file);
  for (std::size_t entries = 0; entries < limits::container_members; ++entries) {
    try {
      const std::optional<ContainerReader::Entry> entry = reader.next_entry();
      if (!entry) {
        break;
      }
      ++sizes[sibling_key(path_in(container, entry->name))];
    } catch (const Error&) {
      continue; // The reading itself will report it.
    }
  }
  return sizes;
}

} // namespace

Unpacker::Unpacker(const ContainerUnit& unit, OpenOptions options)
    : options_(std::move(options)), path_(unit.path),
      most_bytes_(limits::inflated_bytes_from(unit.file.bytes.size())) {
  levels_.emplace_back(unit);
}

void Unpacker::refuse(const std::string& why) {
  is_refused_ = true;
  throw Error(why);
}

/// Of a file that holds nothing for ptxres, only the start is inflated.
Buffer Unpacker::read_content(Level& level, const Member& member, std::uint64_t claimed_size) {
  std::string content;
  const auto require_room = [&](std::uint64_t size) {
    if (size > limits::member_bytes) {
      throw Error(
          formatted("a member of a container can have at most {} bytes", limits::member_bytes));
    }
    if (bytes_ + size > most_bytes_) {
      refuse(
          formatted("{} inflates to more than {} times its size", path_, limits::container_ratio));
    }
  };
  const auto read_until = [&](std::size_t size) {
    for (std::string_view piece;
         content.size() < size && !(piece = level.reader.next_piece()).empty();) {
      require_room(content.size() + piece.size());
      content += piece;
    }
  };
  read_until(head_bytes);
  if (content.size() >= head_bytes && is_worth_inflating(member, content)) {
    require_room(claimed_size);
    content.reserve(claimed_size);
    read_until(std::string::npos);
  }
  bytes_ += content.size();
  return buffer_of(std::move(content));
}

void Unpacker::open_files(const ContainerUnit& container, PackedFiles files) {
  const auto packed = std::make_shared<const PackedFiles>(std::move(files));
  for (const auto& [path, bytes] : *packed) {
    Member member = member_at(container, path);
    member.packed = packed;
    for (Unit& unit : open_tree(member, path_, options_, claims_).units) {
      if (auto* const inner = std::get_if<ContainerUnit>(&unit)) {
        levels_.emplace_back(std::move(*inner));
      } else {
        batch_.push_back(std::move(unit));
      }
    }
  }
}

void Unpacker::read_entry(Level& level) {
  std::string path = level.unit.path;
  try {
    if (++members_ > limits::container_members) {
      refuse(formatted("a container can have at most {} members", limits::container_members));
    }
    const std::optional<ContainerReader::Entry> entry = level.reader.next_entry();
    if (!entry) {
      const ContainerUnit container = std::move(level.unit);
      std::map<std::string, PackedFiles> incomplete = std::move(level.waiting);
      levels_.pop_back();
      for (auto& [key, files] : incomplete) {
        open_files(container, std::move(files));
      }
      return;
    }
    path = path_in(level.unit, entry->name);
    Buffer content = read_content(level, member_at(level.unit, path), entry->size);
    const std::string key = sibling_key(path);
    if (key.empty() || entry->name.empty()) {
      open_files(level.unit, {{path, std::move(content)}});
      return;
    }
    if (!level.set_sizes) {
      level.set_sizes = count_siblings(level.unit);
    }
    level.waiting[key][path] = std::move(content);
    std::size_t& missing = (*level.set_sizes)[key];
    missing -= std::min<std::size_t>(missing, 1);
    if (missing == 0) {
      open_files(level.unit, std::move(level.waiting.extract(key).mapped()));
    }
  } catch (const Error& error) {
    batch_.emplace_back(finding_of(error, path));
  }
}

std::vector<Unit> Unpacker::next_batch() {
  constexpr std::uint64_t batch_bytes = 16 * limits::mebibyte;
  for (const std::uint64_t start = bytes_;
       !levels_.empty() && !is_refused_ && (batch_.empty() || bytes_ - start < batch_bytes);) {
    read_entry(levels_.back());
  }
  return std::exchange(batch_, {});
}

} // namespace ptxres
