#include "ptxres/tools/cache.h"

#include "ptxres/support/arithmetic.h"
#include "ptxres/support/format.h"
#include "ptxres/support/path.h"
#include "ptxres/support/platform/cleanup.h"
#include "ptxres/support/platform/file.h"
#include "ptxres/support/platform/host.h"
#include "ptxres/support/platform/output.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ptxres {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t key_bytes = 32;

} // namespace

std::string Cache::default_folder() {
  const std::string chosen = environment("XDG_CACHE_HOME");
  const std::string base = is_absolute(chosen) ? chosen : user_cache_folder();
  return base.empty() ? "" : base + "/ptxres";
}

std::string Cache::key_of(std::initializer_list<std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts) {
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  }
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return formatted("{:016x}{:016x}", hash.high64, hash.low64);
}

std::optional<Buffer> Cache::load(const std::string& key) const {
  const std::string path = folder_ + '/' + key;
  std::error_code failure;
  if (folder_.empty() || !fs::is_regular_file(path, failure)) {
    return std::nullopt;
  }
  try {
    const Buffer entry = read_file(path);
    const std::string_view content = entry.bytes.substr(std::min(key_bytes, entry.bytes.size()));
    if (!entry.bytes.starts_with(key_of({key, content}))) {
      return std::nullopt;
    }
    fs::last_write_time(path, fs::file_time_type::clock::now(), failure); // Marks it as used.
    return entry.part(content);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Cache::store(const std::string& key, std::string_view content) {
  if (folder_.empty() || content.size() > capacity_ / 2) {
    return;
  }
  std::error_code failure;
  if (fs::create_directories(folder_, failure)) {
    fs::permissions(folder_, fs::perms::owner_all, failure);
  }
  // No sync is needed: an entry that a crash leaves incomplete fails its checksum.
  const TemporaryPath draft(formatted("{}/{}.{}", folder_, key, thread_number()));
  try {
    write_file(draft.path(), key_of({key, content}).append(content));
  } catch (const Error&) {
    return;
  }
  fs::rename(draft.path(), folder_ + '/' + key, failure);
  grown_ = true;
}

void Cache::trim() {
  if (!grown_) {
    return;
  }
  struct Entry {
    fs::file_time_type used;
    std::uint64_t bytes;
    fs::path path;
  };
  constexpr std::uint64_t disk_block = 4096;
  std::vector<Entry> entries;
  std::error_code failure;
  for (fs::directory_iterator file(folder_, failure); !failure && file != fs::directory_iterator();
       file.increment(failure)) {
    std::error_code vanished;
    const std::uint64_t bytes = file->file_size(vanished);
    if (!vanished) {
      entries.push_back(
          {file->last_write_time(vanished), round_up(bytes, disk_block), file->path()});
    }
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::uint64_t kept = 0;
  for (const Entry& entry : entries) {
    kept += entry.bytes;
    if (kept > capacity_) {
      fs::remove(entry.path, failure);
    }
  }
}

} // namespace ptxres
